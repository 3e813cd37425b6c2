"""`Segmenter` on one thread, beside the OpenCV chain, on real pictures at the camera's size."""

from functools import partial

import numpy as np

from benchmarks.common import baselines, camera_frames, median_ms, print_table, trained
from fieldseg import Segmenter
from fieldseg.segment.features import INDICES

BUILT_IN = {f"`{name}`": name for name in ("exg", "default", "context")}


def trained_models() -> dict:
    return {f"{name} threshold": trained(name, "soy") for name in INDICES[1:]} | {
        "7-index tree": trained("cidtc", "soy", "wheat", depth=8),
        "18-channel tree": trained("csdtc", "soy", "wheat", depth=8),
    }


def compare(models: dict) -> None:
    base, frames = baselines(), camera_frames()
    segmenters = {name: Segmenter(model) for name, model in models.items()}

    def contenders(pixel_format: str) -> dict:
        ours = {name: partial(run, pixel_format=pixel_format) for name, run in segmenters.items()}
        balanced = partial(ours["`default`"], gains=(1.05, 1, 0.95))
        return ours | {"`default` with white balance": balanced}

    copy = partial(base.frame_copy, into=np.empty_like(frames[0]))
    rivals = {"OpenCV chain": base.opencv_chain, "Copy the frame": copy}
    columns = [
        median_ms(rivals | contenders("BGR8"), frames),
        median_ms(rivals | contenders("BGR8"), camera_frames("wheat")),
        median_ms(
            {"OpenCV chain": base.opencv_bayer_chain} | contenders("BayerRG8"),
            [base.mosaic(frame) for frame in frames],
        ),
    ]
    print_table(
        ["ms, and times faster than the chain", "Soy, BGR8", "Wheat, BGR8", "Soy, BayerRG8"],
        ([name, *(_beside_chain(times, name) for times in columns)] for name in columns[0]),
    )


def _beside_chain(times: dict[str, float], name: str) -> str:
    if name not in times:
        return ""
    ratio = f" ({times['OpenCV chain'] / times[name]:.1f}×)" if name != "OpenCV chain" else ""
    return f"{times[name]:.2f}{ratio}"


if __name__ == "__main__":
    compare(BUILT_IN | trained_models())
