"""Writes random but valid Simple Profile streams, to reach the syntax that encoders seldom use.

The pictures are noise. What matters is that FFmpeg and our decoder make the same noise.
"""

import random

from flowrt.actors.mpeg4 import _tables as tables

TIME_RESOLUTION, TIME_BITS = 30, 5
DC_VLC_LIMITS = [32, 13, 15, 17, 19, 21, 23, 0]


def field(value, bits):
    return format(value & ((1 << bits) - 1), f"0{bits}b") if bits else ""


def codeword(table, meaning):
    return next(word for word, value in table.items() if value == meaning)


def stuffed(bits):
    return bits + "0" + "1" * (-(len(bits) + 1) % 8)


def unit(code, bits):
    bits = stuffed(bits)
    return bytes([0, 0, 1, code]) + int(bits, 2).to_bytes(len(bits) // 8)


def layer(width, height, **changes):
    """A video object and its layer's header, with the fields in `changes` given as bit strings."""
    fields = {
        "random_accessible_vol": "0",
        "video_object_type_indication": field(1, 8),
        "is_object_layer_identifier": "1" + field(2, 4) + field(1, 3),
        "aspect_ratio_info": field(1, 4),
        "vol_control_parameters": "1" + "01" + "1" + "0",
        "video_object_layer_shape": "00",
        "vop_time_increment_resolution": "1" + field(TIME_RESOLUTION, 16) + "1",
        "fixed_vop_rate": "0",
        "size": "1" + field(width, 13) + "1" + field(height, 13) + "1",
        "interlaced": "0",
        "obmc_disable": "1",
        "sprite_enable": "00",
        "not_8_bit": "0",
        "quant_type": "0",
        "quarter_sample": "0",
        "complexity_estimation_disable": "1",
        "resync_marker_disable": "0",
        "data_partitioned": "0",
        "newpred_enable": "0",
        "reduced_resolution_vop_enable": "0",
        "scalability": "0",
    }
    assert changes.keys() <= fields.keys()
    return b"\0\0\x01\0" + unit(0x20, "".join((fields | changes).values()))


def user_data(text):
    return b"\0\0\x01\xb2" + text


def not_coded_vop(time):
    return unit(0xB6, "01" + "01" + field(time, TIME_BITS) + "1" + "0")


def random_stream(seed, width, height, count=6, *, signature=b""):
    rng = random.Random(seed)
    macroblocks = ((width + 15) // 16) * ((height + 15) // 16)
    vops = [RandomVop(rng, macroblocks, time, predicted=time > 0).write() for time in range(count)]
    return layer(width, height) + (user_data(signature) if signature else b"") + b"".join(vops)


class RandomVop:
    def __init__(self, rng, macroblocks, time, *, predicted):
        self.rng, self.macroblocks, self.predicted = rng, macroblocks, predicted
        self.time = "01" + field(time, TIME_BITS) + "1"
        self.threshold = rng.randrange(8)
        self.quantiser = rng.randint(1, 31)
        self.fcode = rng.randint(1, 7)

    def write(self):
        bits = field(self.predicted, 2) + self.time + "1"
        bits += self.rng.choice("01") if self.predicted else ""
        bits += field(self.threshold, 3) + field(self.quantiser, 5) + self.vector_range()
        for number in range(self.macroblocks):
            if number and self.rng.random() < 0.1:
                bits = stuffed(bits) + self.packet_header(number)
            if self.rng.random() < 0.05:
                bits += "0" * self.predicted + codeword(tables.I_MCBPC, (tables.STUFFING, 0))
            bits += self.macroblock()
        return unit(0xB6, bits)

    def vector_range(self):
        return field(self.fcode, 3) if self.predicted else ""

    def packet_header(self, number):
        self.quantiser = self.rng.randint(1, 31)
        bits = "0" * (15 + self.fcode if self.predicted else 16) + "1"
        bits += field(number, (self.macroblocks - 1).bit_length()) + field(self.quantiser, 5)
        extension = self.time + field(self.predicted, 2) + field(self.threshold, 3)
        return bits + self.rng.choice(["0", "1" + extension + self.vector_range()])

    def macroblock(self):
        rng = self.rng
        if self.predicted and rng.random() < 0.15:
            return "1"
        mb_type = rng.randint(tables.INTER if self.predicted else tables.INTRA, tables.INTRA_Q)
        intra, cbp = mb_type >= tables.INTRA, rng.randrange(64)
        bits = "0" * self.predicted
        bits += codeword(tables.P_MCBPC if self.predicted else tables.I_MCBPC, (mb_type, cbp & 3))
        bits += rng.choice("01") if intra else ""
        bits += codeword(tables.CBPY, cbp >> 2 ^ (0 if intra else 15))
        dc_vlc = intra and self.quantiser < DC_VLC_LIMITS[self.threshold]
        if mb_type in (tables.INTER_Q, tables.INTRA_Q):
            dquant = rng.randrange(4)
            self.quantiser = min(max(self.quantiser + [-1, -2, 1, 2][dquant], 1), 31)
            bits += field(dquant, 2)
        components = 0 if intra else 8 if mb_type == tables.INTER_4V else 2
        bits += "".join(self.vector_component() for _ in range(components))
        for index in range(6):
            bits += self.dc_difference(index) if dc_vlc else ""
            bits += self.events(intra, first=int(dc_vlc)) if cbp & 32 >> index else ""
        return bits

    def vector_component(self):
        magnitude = self.rng.choice([0, 1, 2, self.rng.randrange(33)])
        sign_and_residual = field(self.rng.getrandbits(7), self.fcode) if magnitude else ""
        return codeword(tables.MV_DATA, magnitude) + sign_and_residual

    def dc_difference(self, index):
        size = self.rng.randrange(3)
        sizes = tables.DC_SIZE_LUMINANCE if index < 4 else tables.DC_SIZE_CHROMINANCE
        return codeword(sizes, size) + field(self.rng.getrandbits(2), size)

    def events(self, intra, first):
        """Levels small enough that no IDCT overflows, where each is free to give its own result."""
        table = tables.INTRA_TCOEF if intra else tables.INTER_TCOEF
        bits, index, last = "", first, False
        while not last:
            word, last, run, level = self.event(table)
            most = 3 if intra and index + run == 0 else (100 if intra else 250) // self.quantiser
            if level > most or index + run > (63 if last else 62):
                last = False
                continue
            bits += word
            index += run + 1
        return bits

    def event(self, table):
        """The bits, last, run and magnitude of an event, plain or in one of the three escapes."""
        word, (last, run, level) = self.rng.choice(list(table.items()))
        word += self.rng.choice("01")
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
