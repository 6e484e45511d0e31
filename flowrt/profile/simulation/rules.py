"""The engine's rules, applied to recorded firings: turns, bursts, room, and who wakes whom when.

Each actor fires its rows in their traced order, and takes as many firings of a row in one step as
its tokens, its room and its slice allow. A channel whose far end has no more use for it holds
nobody up, so a run that was cut short, or a stretch of one, replays to its end.
"""

import math

from flowrt.profile.simulation.tables import NONE, UNBOUNDED, Record, Replay
from flowrt.profile.simulation.threads import (
    ALARM,
    REMINDER,
    THREAD,
    TICK_NS,
    after,
    is_occupied,
    make_way,
    next_event,
    release_gil,
)

#: The engine's, and a test holds them to that.
SLICE_NS = 1e6
BACKLOG = 3
OWED_FOR_NS = 5e6
CEILING_TOKENS = 1 << 20
#: More overhead than this in a native actor's burst is the Python between its region's slices.
_LONGEST_COMPILED_NS = 5e3


def replay(run: Replay) -> None:
    """Run until the steps are used up, or nothing more can happen: the end, or a deadlock."""
    for index in range(len(run.actors)):
        if run.actors[index].row < run.actors[index].stop_row:
            _enqueue(run, index, NONE)
    while run.clock[0].steps < run.clock[0].most_steps:
        kind, subject = next_event(run)
        if kind == THREAD:
            _serve(run, subject)
        elif kind == ALARM:
            _enqueue(run, subject, NONE)
        elif kind == REMINDER:
            _remind(run, subject)
        elif not _grow_a_channel(run):
            return


def _serve(run: Replay, number: int) -> None:
    """Take a lane as far as it goes without time passing."""
    lane = run.lanes[number]
    while not is_occupied(run, number):
        if lane.firings:
            _commit(run, number)
        elif lane.running != NONE:
            _fire(run, number)
        elif lane.first_ready != NONE:
            _begin_turn(run, number)
        elif lane.first_owed != NONE:
            _pay(run, number, number)
        else:
            lane.is_awake = False
            release_gil(run, number)
            return


def _begin_turn(run: Replay, number: int) -> None:
    lane = run.lanes[number]
    actor = run.actors[lane.first_ready]
    lane.running, lane.first_ready = lane.first_ready, actor.next_ready
    lane.deadline = math.inf
    make_way(run, number)
    _spend(lane, actor, actor.turn)


def _fire(run: Replay, number: int) -> None:
    """Begin the running actor's next firings, or end its burst."""
    lane, clock = run.lanes[number], run.clock[0]
    index = lane.running
    actor = run.actors[index]
    row = run.rows[actor.row]
    lane.deadline = min(lane.deadline, clock.now + SLICE_NS)
    lane.running = NONE
    if actor.moves and row.lane != number:
        actor.lane = row.lane
    if clock.now > lane.deadline or actor.lane != number:
        _enqueue(run, index, number)
        return
    firings = _possible_firings(run, row, row.firings - actor.fired)
    if not firings:
        actor.is_asleep = True
        return
    if row.not_before > clock.now + 1:
        after(run, row.not_before - clock.now, ALARM, index)
        return
    if not actor.has_awaited:
        actor.began = clock.now
        clock.first_start = min(clock.first_start, clock.now)
        wait = row.awaiting * actor.scale + row.delay
        if wait > 0:
            actor.has_awaited = True
            actor.own_time += wait
            after(run, wait, ALARM, index)
            return

    computing, asleep = row.computing * actor.scale, row.asleep * actor.scale
    each = computing + asleep + actor.overhead
    if each * firings > lane.deadline - clock.now:
        firings = min(firings, int((lane.deadline - clock.now) / each) + 1)
    lane.running, lane.firings = index, firings
    lane.released += firings * computing * (1 - actor.gil_share)
    lane.asleep += firings * asleep
    lane.holding += firings * computing * actor.gil_share
    _spend(lane, actor, firings * actor.overhead + 1e-3)  # Even a free one ends under the GIL.
    actor.own_time += firings * each
    actor.computing += firings * (each - asleep)
    actor.holding += firings * (computing * actor.gil_share + actor.overhead)


def _spend(lane: Record, actor: Record, cost: float) -> None:
    if actor.is_native and cost < _LONGEST_COMPILED_NS:
        lane.released += cost
    else:
        lane.holding += cost


def _possible_firings(run: Replay, row: Record, firings: int) -> int:
    """How many of these have tokens and room. If none, ask to be woken by what is lacking."""
    for at in range(row.first_flow, row.stop_flow):
        flow = run.flows[at]
        channel = run.channels[flow.channel]
        if flow.takes:
            if channel.to_send > 0:
                if channel.held < flow.takes:
                    channel.tokens_awaited = flow.takes
                    return 0
                firings = min(firings, channel.held // flow.takes)
        elif channel.to_take > 0:
            spare = channel.capacity - channel.held - flow.claims
            if spare < 0:
                channel.low_water = channel.capacity - flow.claims
                channel.blockings += 1
                return 0
            if flow.gives:
                firings = min(firings, spare // flow.gives + 1)
    return firings


def _commit(run: Replay, number: int) -> None:
    """End the firings under way: free their inputs and send their outputs."""
    lane, clock = run.lanes[number], run.clock[0]
    actor = run.actors[lane.running]
    row = run.rows[actor.row]
    firings, lane.firings = lane.firings, 0
    has_backlog = False
    for at in range(row.first_flow, row.stop_flow):
        flow = run.flows[at]
        channel = run.channels[flow.channel]
        if flow.takes:
            channel.held -= firings * flow.takes
            channel.to_take -= firings * flow.takes
            has_backlog = channel.held >= BACKLOG
            _tell_sender(run, channel, number)
        elif flow.gives:
            channel.held += firings * flow.gives
            channel.to_send -= firings * flow.gives
            channel.peak = max(channel.peak, channel.held)
            _tell_receiver(run, channel, number, has_backlog)

    run.ends[actor.row] = clock.last_end = clock.now
    actor.elapsed += clock.now - actor.began
    actor.has_awaited = False
    actor.fired += firings
    clock.fired += firings
    if actor.fired == row.firings:
        actor.row, actor.fired = actor.row + 1, 0
        if actor.row == actor.stop_row:
            lane.running = NONE


def _tell_sender(run: Replay, channel: Record, number: int) -> None:
    if channel.low_water == -UNBOUNDED:
        return
    half = channel.capacity if channel.is_prompt else channel.capacity // 2
    if channel.held <= min(half, channel.low_water) or channel.to_take <= 0:
        channel.low_water = -UNBOUNDED
        _wake(run, channel.sender, number)
    elif channel.held <= channel.low_water:
        channel.low_water = half
        _owe(run, channel.sender, number)


def _tell_receiver(run: Replay, channel: Record, number: int, more_follow: bool) -> None:
    is_last = channel.to_send <= 0
    if not (channel.tokens_awaited and (channel.held >= channel.tokens_awaited or is_last)):
        return
    half, lane = channel.capacity // 2, run.actors[channel.receiver].lane
    is_neighbour = lane != number and run.lanes[lane].gil == run.lanes[number].gil
    if more_follow and is_neighbour and channel.held < half and not (is_last or channel.is_prompt):
        channel.tokens_awaited = half
        _owe(run, channel.receiver, number)
    else:
        channel.tokens_awaited = 0
        _wake(run, channel.receiver, number)


def _wake(run: Replay, index: int, waker: int) -> None:
    if run.actors[index].is_asleep:
        run.actors[index].is_asleep = False
        _enqueue(run, index, waker)


def _enqueue(run: Replay, index: int, waker: int) -> None:
    """`waker` is the lane whose thread does this, if one's does."""
    actor, clock = run.actors[index], run.clock[0]
    lane = run.lanes[actor.lane]
    actor.next_ready = NONE
    if lane.first_ready == NONE:
        lane.first_ready = index
    else:
        run.actors[lane.last_ready].next_ready = index
    lane.last_ready = index
    if not lane.is_awake:
        lane.is_awake = True
        after(run, 0.0 if waker == NONE else clock.waking, THREAD, actor.lane)
        if waker != NONE:
            run.lanes[waker].holding += clock.signalling


def _owe(run: Replay, index: int, number: int) -> None:
    """Put off a wake-up until the lane is idle, or the supervisor finds it overdue."""
    actor, lane = run.actors[index], run.lanes[number]
    if actor.is_owed:
        return
    if lane.first_owed == NONE:
        lane.pay_at = math.ceil((run.clock[0].now + OWED_FOR_NS) / TICK_NS) * TICK_NS
    actor.is_owed, actor.next_owed, lane.first_owed = True, lane.first_owed, index
    if not lane.has_reminder:
        _remind(run, number)


def _remind(run: Replay, number: int) -> None:
    lane = run.lanes[number]
    delay = lane.pay_at - run.clock[0].now
    lane.has_reminder = lane.first_owed != NONE and delay > 1
    if lane.has_reminder:
        after(run, delay, REMINDER, number)
    else:
        _pay(run, number, NONE)


def _pay(run: Replay, number: int, waker: int) -> None:
    lane = run.lanes[number]
    while lane.first_owed != NONE:
        index = lane.first_owed
        lane.first_owed, run.actors[index].is_owed = run.actors[index].next_owed, False
        _wake(run, index, waker)


def _grow_a_channel(run: Replay) -> bool:
    """When all is quiet: double the smallest unstated capacity that blocks its sender."""
    run.clock[0].steps += len(run.channels) // 64
    chosen, smallest = NONE, CEILING_TOKENS
    for index in range(len(run.channels)):
        channel = run.channels[index]
        is_blocking = channel.low_water != -UNBOUNDED and run.actors[channel.sender].is_asleep
        if is_blocking and channel.may_grow and channel.capacity < smallest:
            chosen, smallest = index, channel.capacity
    if chosen != NONE:
        channel = run.channels[chosen]
        channel.capacity, channel.low_water = 2 * max(smallest, 1), -UNBOUNDED
        _wake(run, channel.sender, NONE)
    return chosen != NONE
