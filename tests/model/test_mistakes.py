"""Each mistake is refused before the run, with its cause and the author's own line."""

import inspect
import re

import pytest
from support.parts import Collect, emit, same

import flowrt as fr
from flowrt import actors

MISTAKES = []


def refused(message):
    """Registers a function that makes a mistake on the line that ends in `# here`."""
    return lambda function: MISTAKES.append(pytest.param(function, message, id=function.__name__))


@fr.actor
def add(x, y):
    return x + y


def source():
    return emit(items=[1])


@refused("Call add to make an actor of it:  add().replicated")
def method_of_an_uncalled_function(net):
    add.replicated(2)  # here


@refused("Call add to make an actor of it:  add().y")
def port_of_an_uncalled_function(net):
    net.connect(source(), add.y)  # here


@refused("Call map to make an actor of it:  map(...)")
def uncalled_library_function(net):
    net.connect(source(), actors.map)  # here


@refused("print is no actor")
def built_in_function(net):
    net.connect(source(), print)  # here


@refused("fr.run(net)")
def run_as_a_method(net):
    net.run()  # here


@refused("Did you mean 'cuda'?")
def gpu_for_cuda(net):
    add().on_device("gpu")  # here


@refused("Nothing feeds add.y")
def unconnected_input(net):
    net.connect(source(), add().x, Collect())  # here


@refused("same.out goes nowhere. Connect it, or drop its tokens with net.discard(same.out)")
def unconnected_output(net):
    net.connect(source(), same())  # here


@refused("collect.x is connected twice")
def doubly_connected_input(net):
    sink = Collect()
    net.connect(source(), sink)
    net.connect(source(), sink)  # here


@refused("an instance is one node")
def actor_twice_in_a_chain(net):
    stage = same()
    net.connect(source(), stage, stage, Collect())  # here


@refused("network.same is used twice")
def actor_in_two_networks(net):
    inner, stage = fr.Network(), same()
    inner.expose(x=stage.x)
    net.connect(source(), inner)
    net.connect(stage.out, Collect())  # here


@refused("emit has run already")
def actor_that_has_run(net):
    earlier, numbers = fr.Network(), source()
    earlier.discard(numbers)
    fr.run(earlier)
    net.connect(numbers, Collect())  # here


@refused("add has no port 'ou'. Did you mean 'out'?")
def unknown_port(net):
    net.connect(add().ou, Collect())  # here


@refused("add has several inputs. Name one:  add.x, add.y")
def ambiguous_port(net):
    net.connect(source(), add())  # here


@refused("connect goes from an output to an input")
def backwards(net):
    net.connect(Collect().x, source().out)  # here


@refused("has a capacity of 2, but lambda takes 3 at a time. Give it capacity=3")
def take_above_capacity(net):
    net.connect(source(), fr.actor(take=3)(lambda x: x)(), Collect(), capacity=2)  # here


@refused("has a capacity of 2, but lambda gives 3 at a time")
def give_above_capacity(net):
    net.connect(source(), fr.actor(give=3)(lambda x: x)(), Collect(), capacity=2)  # here


@refused("has a capacity of 1, but it starts with 2")
def initial_above_capacity(net):
    net.connect(source(), Collect(), capacity=1, initial=[1, 2])  # here


@refused("A capacity is a whole number from 1 up, not 0")
def no_capacity(net):
    net.connect(source(), Collect(), capacity=0)  # here


@refused("A capacity is below 2")
def a_capacity_that_no_trace_holds(net):
    net.connect(source(), Collect(), capacity=10**30)  # here


@refused("initial is a list of tokens")
def bare_initial_token(net):
    net.connect(source(), Collect(), initial=0)  # here


@refused("Call same to make an actor of it:  same()")
def uncalled_function(net):
    net.connect(source(), same)  # here


@refused("Call Collect to make an actor of it")
def uncalled_class(net):
    net.connect(source(), Collect)  # here


@refused("source is a plain function. Put @fr.actor on it")
def undecorated_function(net):
    net.connect(source, Collect())  # here


@refused("its settings are given by name:  emit(items=...)")
def setting_by_position(net):
    emit([1])  # here


@refused("emit has no setting 'item'. Did you mean 'items'?")
def unknown_setting(net):
    emit(item=[1])  # here


@refused("emit needs a setting:  emit(items=...)")
def missing_setting(net):
    emit()  # here


@refused("take of lambda names no setting: 'size'")
def rate_from_unknown_setting(net):
    fr.actor(take="size")(lambda x: x)()  # here


@refused("take of lambda is a whole number from 1 up, not 0")
def rate_of_nothing(net):
    fr.actor(take=0)(lambda x: x)()  # here


@refused("Sink.keep reads 'wrod', which is no input port. Did you mean 'word'?")
def action_reads_unknown_port(net):
    class Sink(fr.Actor):
        word = fr.In()

        @fr.action  # here
        def keep(self, wrod): ...

    Sink()


@refused("The guard of keep takes 'y', which is no parameter of keep")
def guard_takes_unknown_parameter(net):
    fr.action(guard=lambda self, y: True)(Collect.keep)  # here


@refused("Idle has no action")
def no_action(net):
    type("Idle", (fr.Actor,), {})()  # here


@refused("No action of deaf reads 'y'")
def unread_input(net):
    deaf = type("Deaf", (Collect,), {"y": fr.In()})()
    net.connect(source(), deaf.x)
    net.connect(source(), deaf.y)  # here


@refused("The guard of keep cannot await or yield")
def guard_awaits(net):
    async def is_ready(self): ...

    fr.action(guard=is_ready)(Collect.keep)  # here


@refused("Quiet.keep overrides an action, and so needs its own @fr.action")
def action_overridden_by_a_plain_method(net):
    type("Quiet", (Collect,), {"keep": lambda self, x: None})()  # here


@refused("Late.finish cannot yield")
def hook_yields(net):
    type("Late", (Collect,), {"finish": lambda self: (yield 1)})()  # here


@refused("Fan.outs is a dict of ports")
def ports_in_a_dict(net):
    type("Fan", (Collect,), {"outs": {"a": fr.Out()}})()  # here


@refused("initial is a list of tokens")
def initial_mapping(net):
    net.connect(source(), Collect(), initial={"gain": 1})  # here


@refused("same is skipping already")
def skipping_twice(net):
    same().skipping(ValueError).skipping(TypeError)  # here


@refused("same is retrying already")
def retrying_twice(net):
    same().retrying(ValueError).skipping(KeyError).retrying(TypeError)  # here


@pytest.mark.parametrize(("make", "message"), MISTAKES)
def test_mistake(make, message):
    lines, first = inspect.getsourcelines(make)
    (line,) = (number for number, text in enumerate(lines, first) if text.endswith("# here\n"))
    net = fr.Network()
    with pytest.raises(fr.NetworkError, match=re.escape(message)) as caught:
        make(net) or fr.run(net)
    assert str(caught.value).endswith(f"(test_mistakes.py:{line})")


@pytest.mark.parametrize("declared", [fr.In, fr.In[int], fr.Out[int], fr.Timer])
def test_a_declaration_that_is_not_called(declared):
    class Careless(fr.Actor):
        x = declared

    with pytest.raises(fr.NetworkError, match=r"Careless.x lacks its \(\).*test_mistakes.py"):
        Careless()


def test_a_mistake_found_by_the_engine_names_the_users_line():
    with pytest.raises(fr.NetworkError, match=r"Call it first.*test_mistakes.py"):
        fr.run(fr.Network)
