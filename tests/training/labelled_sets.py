"""One small scene, saved in the forms that users have."""

import base64
import io
import json

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from fieldseg.training.datasets import Classes, open_dataset

HEIGHT, WIDTH = 48, 64
LEAVES = (6, 4, 22, 16), (30, 20, 40, 44)  # left, top, right, bottom
PLANTS = np.zeros((HEIGHT, WIDTH), bool)
for _left, _top, _right, _bottom in LEAVES:
    PLANTS[_top:_bottom, _left:_right] = True
MASK = PLANTS * np.uint8(255)


def paint(plant, soil, where=PLANTS):
    return np.where(where[..., None], plant, soil).astype(np.uint8)


SCENE = paint((60, 140, 50), (120, 90, 70))


def save(path, pixels, orientation=None, **options):
    picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][274] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)
    return path


def mask_folder(folder, mask=MASK, name="a", scene=SCENE):
    save(folder / "images" / f"{name}.png", scene)
    save(folder / "masks" / f"{name}.png", mask)
    return folder


def labels_of(path, **classes):
    (sample,) = open_dataset(path, Classes(**classes))
    return sample.load().labels


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def runs(mask):
    edges = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
    return np.diff([0, *edges, mask.size]).tolist()


def png_text(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return base64.b64encode(file.getvalue()).decode()


def coco(segmentations, name="Soy plants", images=("a.png",)):
    return json.dumps(
        {
            "categories": [{"id": 7, "name": name}],
            "images": [
                {"id": number, "file_name": image, "width": WIDTH, "height": HEIGHT}
                for number, image in enumerate(images)
            ],
            "annotations": [
                {"image_id": 0, "category_id": 7, "segmentation": each} for each in segmentations
            ],
        }
    )


def cvat(shapes):
    image = f'<image name="a.png" width="{WIDTH}" height="{HEIGHT}">{"".join(shapes)}</image>'
    return f"<annotations><version>1.1</version>{image}</annotations>"


def cvat_box(label, left, top, right, bottom):
    return f'<box label="{label}" xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}"/>'


def labelme(shapes, **fields):
    return json.dumps({"imagePath": "..\\elsewhere\\a.png", "shapes": shapes} | fields)


def _cvat_polygon(leaf):
    return f'<polygon label="weed" points="{";".join(f"{x},{y}" for x, y in ring(*leaf))}"/>'


_PACKED = coco_mask.encode(np.asfortranarray(PLANTS))["counts"].decode()
_RLE = ", ".join(map(str, runs(PLANTS[4:44, 6:40])))
_STAMP = {"label": "crop", "shape_type": "mask", "points": [[6, 4], [39, 43]]}
POLYGONS = [[np.ravel(ring(*leaf)).tolist()] for leaf in LEAVES]
EXPORTS = {
    "coco-polygons.json": coco(POLYGONS),
    "coco-runs.json": coco([{"size": [HEIGHT, WIDTH], "counts": runs(PLANTS.T)}]),
    "coco-packed.json": coco([{"size": [HEIGHT, WIDTH], "counts": _PACKED}]),
    "cvat-polygons.xml": cvat(map(_cvat_polygon, LEAVES)),
    "cvat-runs.xml": cvat(
        [f'<mask label="Plant" rle="{_RLE}" left="6" top="4" width="34" height="40"/>']
    ),
    "labelme-polygons.json": labelme(
        [{"label": "leaf_1", "points": ring(x0, y0, x1 - 1, y1 - 1)} for x0, y0, x1, y1 in LEAVES]
    ),
    "labelme-mask.json": labelme([_STAMP | {"mask": png_text(MASK[4:44, 6:40])}]),
}


def export(folder, name, text=None):
    save(folder / "images" / "a.png", SCENE)
    (folder / name).write_text(EXPORTS[name] if text is None else text)
    return folder
