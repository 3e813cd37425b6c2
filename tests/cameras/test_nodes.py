"""Settings that neither simulator has, on the real GenApi with a camera description of our own."""

import pytest
from genicam import genapi
from harvesters.util.pfnc import dict_by_names

from fieldseg.cameras.nodes import Nodes, apply_settings, read_settings
from fieldseg.cameras.settings import CameraSettings
from fieldseg.errors import InputError

HEADER = """<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1"
ModelName="M" VendorName="V" ToolTip="" StandardNameSpace="None" SchemaMajorVersion="1"
SchemaMinorVersion="1" SchemaSubMinorVersion="0" MajorVersion="1" MinorVersion="0"
SubMinorVersion="0" ProductGuid="00000000-0000-0000-0000-000000000001"
VersionGuid="00000000-0000-0000-0000-000000000002">
<Category Name="Root"><pFeature>Width</pFeature></Category>"""


def number(kind, name, value, extra="", locked_by=None):
    lock = f"<pIsLocked>{locked_by}</pIsLocked>" if locked_by else ""
    return f'<{kind} Name="{name}">{lock}<Value>{value}</Value>{extra}</{kind}>'


def choice(name, entries, value):
    listed = "".join(number("EnumEntry", entry, code) for entry, code in entries.items())
    return f'<Enumeration Name="{name}">{listed}<Value>{value}</Value></Enumeration>'


def camera(formats=("Mono8", "RGB8Packed", "BayerGB12", "BayerGB8"), suffix="", rate=None):
    """It is in its first format, on automatic, with a region at the right edge."""
    codes = {name: dict_by_names[name.replace("RGB8Packed", "RGB8")] for name in formats}
    automatic = {"Off": 0, "Continuous": 1}
    parts = (
        choice("PixelFormat", codes, codes[formats[0]]),
        '<IntSwissKnife Name="Room"><pVariable Name="X">OffsetX</pVariable>'
        "<Formula>1936 - X</Formula></IntSwissKnife>",
        number("Integer", "Width", 100, "<pMax>Room</pMax>"),
        number("Integer", "Height", 100),
        number("Integer", "OffsetX", 1800),
        number("Integer", "OffsetY", 0),
        *(choice(f"{name}Auto", automatic, 1) for name in ("Exposure", "Gain", "BalanceWhite")),
        number("Float", f"ExposureTime{suffix}", 5000, locked_by="ExposureAuto"),
        number("Float", f"Gain{suffix}", 0, locked_by="GainAuto"),
        rate or number("Float", f"AcquisitionFrameRate{suffix}", 30),
        choice("TriggerMode", {"Off": 0, "On": 1}, 0),
        choice("TriggerSource", {"Software": 0, "Line1": 1}, 0),
        choice("BalanceRatioSelector", {"Red": 0, "Blue": 1}, 0),
        number("Float", "RedRatio", 1),
        number("Float", "BlueRatio", 1),
        f'<Float Name="BalanceRatio{suffix}"><pIndex>BalanceRatioSelector</pIndex>'
        '<pValueIndexed Index="0">RedRatio</pValueIndexed>'
        "<pValueDefault>BlueRatio</pValueDefault></Float>",
        '<Command Name="TimestampLatch"><pValue>TimestampLatchValue</pValue>'
        "<CommandValue>250</CommandValue></Command>",
        number("Integer", "TimestampLatchValue", 0),
        number("Integer", "GevTimestampTickFrequency", 125_000_000),
    )
    node_map = genapi.NodeMap()
    node_map.load_xml_from_string(f"{HEADER}{''.join(parts)}</RegisterDescription>")
    return Nodes(node_map)


def configured(nodes, **values):
    settings = CameraSettings(**values)
    apply_settings(nodes, settings)
    return read_settings(nodes, settings)


@pytest.mark.parametrize("suffix", ["", "Abs"])
def test_every_setting_takes_under_new_and_old_names(suffix):
    wanted = {
        "pixel_format": "BayerGB12",
        "region": {"x": 16, "y": 8, "width": 1900, "height": 600},
        "fps": 120.5,
        "exposure_us": 250,
        "gain_db": 3.5,
        "trigger": "Line1",
        "white_balance": [1.5, 1, 2.25],
    }
    assert configured(camera(suffix=suffix), **wanted) == wanted


@pytest.mark.parametrize("switch", ["AcquisitionFrameRateEnable", "AcquisitionFrameRateEnabled"])
def test_the_frame_rate_is_unlocked_first_and_the_resulting_one_reported(switch):
    parts = (
        number("Boolean", switch, 0),
        choice("AcquisitionFrameRateAuto", {"Off": 0, "Continuous": 1}, 1),
        f'<IntSwissKnife Name="Locked"><pVariable Name="ON">{switch}</pVariable>'
        '<pVariable Name="AUTO">AcquisitionFrameRateAuto</pVariable>'
        "<Formula>1 - ON + AUTO</Formula></IntSwissKnife>",
        number("Float", "AcquisitionFrameRate", 30, locked_by="Locked"),
        number("Float", "AcquisitionResultingFrameRate", 88),
    )
    nodes = camera(rate="".join(parts))
    assert configured(nodes, fps=100)["fps"] == 88
    assert nodes.read("AcquisitionFrameRate") == 100


def test_what_is_left_out_stays():
    report = configured(camera(("RGB8Packed", "BayerGB8")))
    assert (report["pixel_format"], report["white_balance"]) == ("RGB8", "auto")
    assert (report["exposure_us"], report["region"]["x"]) == (5000, 1800)


def test_a_camera_left_in_mono_gets_its_smallest_colour_format():
    assert configured(camera())["pixel_format"] == "BayerGB8"
    with pytest.raises(InputError, match="needs colour"):
        configured(camera(("Mono8", "Mono12")))


@pytest.mark.parametrize(("pixel_format", "offsets"), [("BayerGB8", (2, 4)), ("RGB8", (3, 5))])
def test_a_bayer_region_starts_on_a_whole_cell(pixel_format, offsets):
    region = {"x": 3, "y": 5, "width": 64, "height": 64}
    used = configured(camera(), pixel_format=pixel_format, region=region)["region"]
    assert (used["x"], used["y"]) == offsets


def test_the_latched_clock_is_in_nanoseconds():
    assert camera().clock_ns() == 2000
