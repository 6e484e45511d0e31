"""Writes random but valid streams, to reach the syntax that encoders seldom or never use.

The pictures are noise. What matters is that FFmpeg and our decoder make the same noise.
"""

import random
from dataclasses import dataclass

from support.mpeg4_headers import (
    B_VOP,
    I_VOP,
    P_VOP,
    S_VOP,
    field,
    layer,
    packed,
    stuffed,
    unit,
    user_data,
    vop_time,
)

from flowrt.actors.mpeg4 import _tables as tables

DC_VLC_LIMITS = [32, 13, 15, 17, 19, 21, 23, 0]
REVERSIBLE = [{word: it[kind] for word, it in tables.REVERSIBLE_TCOEF.items()} for kind in (1, 0)]


@dataclass(frozen=True)
class Tools:
    b_vops: bool = False
    interlaced: bool = False
    quarter_sample: bool = False
    matrices: bool = False
    warping_points: int | None = None
    partitioned: bool = False
    reversible: bool = False
    estimates: bool = False
    dc_thresholds: bool = True
    signature: bytes = b""
    longest_fcode: int = 7

    def layer(self, rng, width, height):
        fields = {
            "vol_control_parameters": "101" + field(not self.b_vops, 1) + "0",
            "interlaced": field(self.interlaced, 1),
            "quarter_sample": field(self.quarter_sample, 1),
        }
        if self.matrices:
            fields["quant_type"] = "1" + matrix(rng) + matrix(rng)
        if self.warping_points is not None:
            # At an accuracy of 0, FFmpeg takes one from a mean vector that is not positive.
            accuracy = field(rng.randint(1, 3), 2)
            fields["sprite_enable"] = "10" + field(self.warping_points, 6) + accuracy + "0"
        if self.partitioned:
            fields["data_partitioned"] = "1" + field(self.reversible, 1)
        if self.estimates:  # Of intra blocks, inter blocks, and the bits of codes.
            fields["complexity_estimation_disable"] = "000" + "1" + "01100" + "1" + "00001" + "11"
        return layer(width, height, **fields) + user_data(self.signature) * bool(self.signature)


def matrix(rng):
    values = [8] + [rng.randint(8, 24) for _ in range(rng.choice([0, 20, 63]))]
    return rng.choice(["0", "1" + "".join(field(value, 8) for value in [*values, 0][:64])])


def codeword(table, meaning):
    return next(word for word, value in table.items() if value == meaning)


def random_stream(seed, width, height, count=6, **tools):
    """`count` references, and any B-VOPs between them."""
    rng, tools = random.Random(seed), Tools(**tools)
    macroblocks = ((width + 15) // 16) * ((height + 15) // 16)
    stream, past, future = tools.layer(rng, width, height), 0, 0
    for index in range(count):
        between = rng.randrange(4) if tools.b_vops and index else 0
        past, future = future, future + 4 * (between + 1) * bool(index)
        kinds = [I_VOP, P_VOP, P_VOP, P_VOP] + [S_VOP] * 4 * (tools.warping_points is not None)
        kind = rng.choice(kinds) if index else I_VOP
        reference = RandomVop(rng, tools, kind, vop_time(future, past), [False] * macroblocks)
        stream += reference.write()
        for time in range(past + 4, future, 4):
            stream += RandomVop(rng, tools, B_VOP, vop_time(time, past), reference.skipped).write()
    return stream


def random_short_stream(seed, count=4):
    """Pictures of 128x96 with short video headers."""
    rng, stream = random.Random(seed), b""
    for time in range(count):
        vop = ShortVop(rng, Tools(longest_fcode=1), P_VOP if time else I_VOP, "", [False] * 48)
        stream += vop.write(time)
    return stream


class RandomVop:
    def __init__(self, rng, tools, kind, time, skipped):
        self.rng, self.tools, self.kind, self.time, self.skipped = rng, tools, kind, time, skipped
        self.threshold = rng.randrange(8) if tools.dc_thresholds else 0
        self.quantiser = rng.randint(1, 31)
        self.fcodes = [rng.randint(1, tools.longest_fcode) for _ in range([0, 1, 2, 1][kind])]
        self.trajectory = self.warping_points() if kind == S_VOP else ""

    def flags(self, count=1):
        return field(self.rng.getrandbits(count), count)

    def write(self):
        bits = field(self.kind, 2) + self.time + "1" + self.flags(self.kind in (P_VOP, S_VOP))
        bits += "1" * self.tools.estimates * (12 if self.kind == I_VOP else 20)
        bits += field(self.threshold, 3) + self.flags(2 * self.tools.interlaced) + self.trajectory
        bits += field(self.quantiser, 5) + self.vector_ranges()
        starts = [n for n in range(len(self.skipped)) if n == 0 or self.may_start_packet(n)]
        for start, end in zip(starts, [*starts[1:], len(self.skipped)], strict=True):
            bits = stuffed(bits) + self.packet_header(start) if start else bits
            bits += self.packet(range(start, end))
        return unit(0xB6, bits)

    def may_start_packet(self, number):
        # FFmpeg loses its place among packets that hold only skipped macroblocks.
        return self.rng.random() < 0.1 and not self.skipped[number] and not self.skipped[0]

    def warping_points(self):
        bits = ""
        for _ in range(2 * self.tools.warping_points):
            size = self.rng.randrange(5)
            bits += codeword(tables.DMV_LENGTH, size) + self.flags(size) + "1"
        return bits

    def vector_ranges(self):
        return "".join(field(fcode, 3) for fcode in self.fcodes)

    def packet_header(self, number):
        self.quantiser = self.rng.randint(1, 31)
        bits = "0" * (15 + max([*self.fcodes, 2 if self.kind == B_VOP else 1])) + "1"
        bits += field(number, (len(self.skipped) - 1).bit_length()) + field(self.quantiser, 5)
        extension = self.time + field(self.kind, 2) + field(self.threshold, 3) + self.trajectory
        return bits + self.rng.choice(["0", "1" + extension + self.vector_ranges()])

    def packet(self, numbers):
        if self.kind == B_VOP:
            return "".join(self.b_macroblock() for number in numbers if not self.skipped[number])
        macroblocks = [self.macroblock(number) for number in numbers]

        def each(names):
            return "".join(it.get(name, "") for it in macroblocks for name in names.split())

        if not self.tools.partitioned:
            return each("type pattern dquant interlacing vectors whole_blocks")
        if self.kind == I_VOP:
            return each("type dquant dc") + tables.DC_MARKER + each("pattern") + each("blocks")
        first = each("type vectors") + tables.MOTION_MARKER
        return first + each("pattern dquant dc") + each("blocks")

    def macroblock(self, number):
        """Its fields, by name."""
        rng, predicted = self.rng, self.kind != I_VOP
        stuffing = "0" * predicted + codeword(tables.I_MCBPC, (tables.STUFFING, 0))
        bits = stuffing if rng.random() < 0.05 else ""
        if predicted and rng.random() < 0.25:
            self.skipped[number] = self.kind == P_VOP
            return {"type": bits + "1"}
        mb_type, cbp = self.mb_type(), rng.choice([0, rng.randrange(64), rng.randrange(64)])
        intra, four = mb_type >= tables.INTRA, mb_type == tables.INTER_4V
        bits += "0" * predicted
        bits += codeword(tables.P_MCBPC if predicted else tables.I_MCBPC, (mb_type, cbp & 3))
        mcsel = self.flags(self.kind == S_VOP and not intra and not four)
        cbpy = codeword(tables.CBPY, cbp >> 2 ^ (0 if intra else 15))
        fields = {"type": bits + mcsel, "pattern": self.ac_pred_flag(intra) + cbpy}
        dc_vlc = intra and self.quantiser < DC_VLC_LIMITS[self.threshold]
        if mb_type in (tables.INTER_Q, tables.INTRA_Q):
            fields["dquant"] = self.flags(2)
            self.change_quantiser([-1, -2, 1, 2][int(fields["dquant"], 2)])
        vectors = 0 if intra or mcsel == "1" else 4 if four else 1
        if self.tools.interlaced:
            by_field = self.flags(vectors == 1)
            fields["interlacing"] = self.flags(intra or cbp > 0) + by_field
            fields["interlacing"] += self.flags(2 * (by_field == "1"))
            vectors += by_field == "1"
        fields["vectors"] = self.vectors(vectors, self.fcodes[0]) if vectors else ""
        dcs = [self.dc(index) if dc_vlc else "" for index in range(6)]
        blocks = self.blocks(cbp, intra, first=int(dc_vlc))
        whole = "".join(dc + block for dc, block in zip(dcs, blocks, strict=True))
        return fields | {"dc": "".join(dcs), "blocks": "".join(blocks), "whole_blocks": whole}

    def mb_type(self):
        return self.rng.randint(tables.INTER if self.kind else tables.INTRA, tables.INTRA_Q)

    def ac_pred_flag(self, intra):
        return self.flags(intra)

    def change_quantiser(self, change):
        self.quantiser = min(max(self.quantiser + change, 1), 31)

    def b_macroblock(self):
        rng = self.rng
        if rng.random() < 0.2:
            return "1"
        mb_type, cbp = rng.randrange(4), rng.choice([0, rng.randrange(64)])
        has_cbpb = cbp or rng.random() < 0.2
        bits = ("00" if has_cbpb else "01") + codeword(tables.B_MB_TYPE, mb_type)
        bits += field(cbp, 6) if has_cbpb else ""
        if cbp and mb_type != tables.DIRECT:
            change = rng.choice([0, -2, 2])
            bits += {0: "0", -2: "10", 2: "11"}[change]
            self.change_quantiser(change)
        fcodes = [[1], self.fcodes, self.fcodes[1:], self.fcodes[:1]][mb_type]
        by_field = self.flags(self.tools.interlaced and mb_type != tables.DIRECT)
        bits += self.flags(self.tools.interlaced and cbp > 0) + by_field
        bits += self.flags(2 * len(fcodes) * (by_field == "1"))
        bits += "".join(self.vectors(2 if by_field == "1" else 1, fcode) for fcode in fcodes)
        return bits + "".join(self.blocks(cbp, intra=False, first=0))

    def vectors(self, count, fcode):
        magnitudes = [self.rng.choice([0, 1, 2, self.rng.randrange(33)]) for _ in range(2 * count)]
        return "".join(
            codeword(tables.MV_DATA, n) + self.flags(fcode * (n > 0)) for n in magnitudes
        )

    def dc(self, index):
        size = self.rng.randrange(3)
        sizes = tables.DC_SIZE_LUMINANCE if index < 4 else tables.DC_SIZE_CHROMINANCE
        return codeword(sizes, size) + self.flags(size)

    def blocks(self, cbp, intra, first):
        return [self.events(intra, first) if cbp & 32 >> index else "" for index in range(6)]

    def events(self, intra, first):
        """Levels small enough that no IDCT overflows, where each is free to give its own result."""
        bits, index, last = "", first, False
        while not last:
            word, last, run, level = self.event(intra)
            most = 3 if intra and index + run == 0 else (100 if intra else 250) // self.quantiser
            if level > most or index + run > (63 if last else 62):
                last = False
                continue
            bits += word
            index += run + 1
        return bits

    def event(self, intra):
        """The bits, last, run and magnitude of an event, plain or escaped."""
        if self.tools.reversible and self.kind != B_VOP:
            return self.reversible_event(intra)
        table = tables.INTRA_TCOEF if intra else tables.INTER_TCOEF
        word, (last, run, level) = self.rng.choice(list(table.items()))
        word += self.flags()
        mode = self.rng.choice(["", "", "0", "10", "11"])
        if mode == "0":
            level += max(v for la, r, v in table.values() if (la, r) == (last, run))
        elif mode == "10":
            run += max(r for la, r, v in table.values() if (la, v) == (last, level)) + 1
        elif mode == "11":
            level = self.rng.randint(1, 250 // self.quantiser)
            signed = level * self.rng.choice([1, -1])
            word = field(last, 1) + field(run, 6) + "1" + field(signed, 12) + "1"
        return (tables.TCOEF_ESCAPE if mode else "") + mode + word, last, run, level

    def reversible_event(self, intra):
        word, (last, run, level) = self.rng.choice(list(REVERSIBLE[intra].items()))
        if self.rng.random() < 0.1:
            level = self.rng.randint(1, 250 // self.quantiser)
            fields = "1" + field(last, 1) + field(run, 6) + "1" + field(level, 11) + "1"
            word = tables.REVERSIBLE_ESCAPE + fields + tables.REVERSIBLE_ESCAPE
        return word + self.flags(), last, run, level


class ShortVop(RandomVop):
    def write(self, time):
        self.threshold = 0
        bits = field(0b100000, 22) + field(time, 8) + "10" + "000" + "001" + field(self.kind, 1)
        bits += "0000" + field(self.quantiser, 5) + "0" + self.rng.choice(["0", "1101010100"])
        for group in range(6):
            if group and self.rng.random() < 0.5:
                self.quantiser = self.rng.randint(1, 31)
                bits += "0" * (-len(bits) % 8) * self.rng.randrange(2)
                bits += field(1, 17) + field(group, 5) + "00" + field(self.quantiser, 5)
            bits += self.packet(range(8 * group, 8 * group + 8))
        return packed(bits + "0" * (-len(bits) % 8))

    def mb_type(self):
        return mb_type if (mb_type := super().mb_type()) != tables.INTER_4V else tables.INTER

    def ac_pred_flag(self, intra):
        return ""

    def dc(self, index):
        return field(self.rng.choice([255, self.rng.randint(1, 127)]), 8)

    def event(self, intra):
        word, (last, run, level) = self.rng.choice(list(tables.INTER_TCOEF.items()))
        if self.rng.random() < 0.8:
            return word + self.flags(), last, run, level
        level = self.rng.randint(1, 100 // self.quantiser)
        fields = field(last, 1) + field(run, 6) + field(level * self.rng.choice([1, -1]), 8)
        return tables.TCOEF_ESCAPE + fields, last, run, level
