import io
import random
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from fieldseg.errors import InputError
from fieldseg.images.find import find_images
from fieldseg.images.read import read_image, read_rgb
from fieldseg.images.write import encode
from tests.training.labelled_sets import save

RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
RGBA = np.dstack([RGB, RGB[..., 0]])
DEEP = RGB * np.uint16(257)
PLANES = np.moveaxis(DEEP, 2, 0)

FORMS = {
    "a.png": lambda path: save(path, RGB),
    "ä b.BMP": lambda path: save(path, RGB),
    "lzw.tif": lambda path: save(path, RGB, compression="tiff_lzw"),
    "alpha.png": lambda path: save(path, RGBA),
    "alpha.tif": lambda path: save(path, RGBA),
    "opencv alpha.tif": lambda path: cv2.imwrite(path, RGBA[..., [2, 1, 0, 3]]),
    "png.jpg": lambda path: save(path, RGB, format="png"),
    "16.png": lambda path: cv2.imwrite(path, DEEP[..., ::-1]),
    "12 in 16.png": lambda path: cv2.imwrite(path, DEEP[..., ::-1] >> 4),
    "10 in 16.tif": lambda path: tifffile.imwrite(path, DEEP >> 6),
    "planar.tif": lambda path: tifffile.imwrite(path, PLANES, photometric="rgb", byteorder=">"),
    "float.tiff": lambda path: tifffile.imwrite(path, RGB / 255, photometric="rgb"),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_equals_its_clean_twin(tmp_path, name):
    FORMS[name](tmp_path / name)
    (source,) = find_images(tmp_path)
    assert source.read().bands == ("red", "green", "blue")
    assert np.array_equal(source.read().rgb(), RGB)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_orientation_agrees_with_pillow(tmp_path, suffix):
    for orientation in range(1, 9):
        path = save(tmp_path / f"a.{suffix}", RGB, orientation)
        with Image.open(path) as picture:
            assert np.array_equal(read_rgb(path), ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp"])
@pytest.mark.parametrize("tail", [b"", b"\xff\xd9"])
def test_a_file_cut_short_is_refused_quietly(tmp_path, capfd, suffix, tail):
    path = save(tmp_path / f"a.{suffix}", RGB)
    path.write_bytes(path.read_bytes()[:-700] + tail)
    with pytest.raises(InputError, match=f"a.{suffix}: .*cut short"):
        read_rgb(path)
    assert capfd.readouterr().err == ""


def test_one_threads_damaged_jpeg_is_not_blamed_on_another(tmp_path, capfd):
    whole = save(tmp_path / "a.jpg", RGB).read_bytes()
    contents = (
        whole[:-2] + bytes(20) + whole[-2:],
        whole[:-700] + whole[-2:],
        whole[:-700] + bytes(700),
    )
    for number, content in enumerate(contents):
        (tmp_path / f"{number}.jpg").write_bytes(content)
    with ThreadPoolExecutor(4) as pool:
        reads = [pool.submit(read_rgb, tmp_path / f"{n % 3}.jpg") for n in range(300)]
    assert [read.exception() is None for read in reads] == [True, False, False] * 100
    assert capfd.readouterr().err == ""


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    data = bytearray(encode(RGB, ".png"))
    data[16:24] = struct.pack(">II", 30_000, 30_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    tifffile.imwrite(tmp_path / "a.tif", shape=(11_000, 11_000), dtype="u1")
    for name in "a.png", "a.tif":
        with pytest.raises(InputError, match="limit of 120 megapixels"):
            read_rgb(tmp_path / name)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp"])
def test_mangled_files_never_crash(tmp_path, capfd, suffix):
    chance, path = random.Random(0), save(tmp_path / f"a.{suffix}", RGB, 6)
    whole = path.read_bytes()
    for _ in range(200):
        data = bytearray(whole)
        data[chance.randrange(220)] = chance.randrange(256)
        path.write_bytes(data)
        with suppress(InputError):
            assert read_rgb(path).shape[2] == 3
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "tags",
    [
        {"StripByteCounts": (96, 0)},
        {"StripByteCounts": (0, 0), "StripOffsets": (0, 0)},
        {"ImageLength": 4_000_000},
    ],
)
def test_a_tiff_with_strips_missing_is_not_passed_off_as_black(tmp_path, tags):
    tifffile.imwrite(tmp_path / "a.tif", RGB[:8, :8], rowsperstrip=4, metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        for name, value in tags.items():
            tiff.pages.first.tags[name].overwrite(value)
    with pytest.raises(InputError, match=r"a\.tif: .*parts of the picture are missing"):
        read_rgb(tmp_path / "a.tif")


def test_a_sparse_tiff_is_black_where_it_has_no_tiles(tmp_path):
    tiles = iter([RGB[:16, :16], None])
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(16, 32, 3), dtype="u1", tile=(16, 16))
    assert np.array_equal(
        read_rgb(tmp_path / "a.tif"), np.hstack([RGB[:16, :16], 0 * RGB[:16, :16]])
    )


NAMES = ["Red", "Red edge", "850 nm"]


def _pages(path):
    with tifffile.TiffWriter(path) as tiff:
        for name, plane in zip(NAMES, PLANES, strict=True):
            tiff.write(plane, extratags=[(285, "s", 0, name)], metadata=None)
        tiff.write(PLANES[0, ::4, ::4], subfiletype=1, metadata=None)


def _gdal(path):
    items = (f'<Item name="DESCRIPTION" sample="{i}">{n}</Item>' for i, n in enumerate(NAMES))
    tags = [(42112, "s", 0, f"<GDALMetadata>{''.join(items)}</GDALMetadata>")]
    tifffile.imwrite(path, DEEP, photometric="minisblack", planarconfig="contig", extratags=tags)


def _stack(**options):
    return lambda path: tifffile.imwrite(path, PLANES, photometric="minisblack", **options)


@pytest.mark.parametrize(
    "write",
    [
        _pages,
        _gdal,
        _stack(metadata={"bands": NAMES}),
        _stack(imagej=True, metadata={"Labels": NAMES}),
        _stack(ome=True, metadata={"axes": "CYX", "Channel": {"Name": NAMES}}),
    ],
)
def test_a_tiff_names_its_bands(tmp_path, write):
    write(tmp_path / "a.tif")
    image = read_image(tmp_path / "a.tif")
    assert image.bands == ("red", "rededge", "nm850")
    assert np.array_equal(image.pixels, DEEP)


def test_unnamed_bands_are_numbered(tmp_path):
    _stack()(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif").bands == ("band1", "band2", "band3")


def test_band_files_come_to_one_grid_and_scale(tmp_path):
    save(tmp_path / "p_1.png", RGB)
    save(tmp_path / "p_1_NIR.png", np.full((24, 32), 514, np.uint16))
    save(tmp_path / "p_1_f11.tif", np.full((48, 64), 0.2, np.float32))
    (source,) = find_images(tmp_path)
    image = source.read()
    assert (str(source.name), image.bands) == ("p_1.png", ("red", "green", "blue", "f11", "nir"))
    assert np.array_equal(image.rgb(), RGB)
    assert np.allclose(image.levels("nir"), 2) and np.allclose(image.levels("f11"), 51)


def test_ordinary_names_are_not_bands_and_links_may_loop(tmp_path):
    names = ["kale_green.jpg", "kale_red.jpg", "plot_1.jpg", "plot_2.jpg", "x_left.jpg", "z/x.jpg"]
    for name in names:
        save(tmp_path / name, RGB if "kale" in name else RGB[..., 0])
    (tmp_path / "z/up").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    assert [str(source.name) for source in find_images(tmp_path)] == names


def test_a_mask_is_written_as_8_bit_png():
    mask = (RGB[..., 0] > 99)[::2, 1:]
    picture = Image.open(io.BytesIO(encode(mask, ".png")))
    assert picture.mode == "L" and np.array_equal(picture, mask * 255)
