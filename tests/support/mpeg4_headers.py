"""Writes MPEG-4 headers, from strings of bits."""

TIME_RESOLUTION, TIME_BITS = 30, 5
I_VOP, P_VOP, B_VOP, S_VOP = range(4)


def field(value, bits):
    return format(value & ((1 << bits) - 1), f"0{bits:d}b") if bits else ""


def stuffed(bits):
    return bits + "0" + "1" * (-(len(bits) + 1) % 8)


def packed(bits):
    return int(bits, 2).to_bytes(len(bits) // 8)


def unit(code, bits):
    return bytes([0, 0, 1, code]) + packed(stuffed(bits))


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


def vop_time(time, since=0):
    """modulo_time_base and vop_time_increment, for `time` ticks after a reference at `since`."""
    seconds = time // TIME_RESOLUTION - since // TIME_RESOLUTION
    return "1" * seconds + "01" + field(time % TIME_RESOLUTION, TIME_BITS) + "1"


def not_coded_vop(time):
    return unit(0xB6, field(P_VOP, 2) + vop_time(time) + "0")
