"""A trial's figures in words, for the terminal and the report."""

from typing import Any


def summarise(figures: dict[str, Any]) -> list[tuple[str, str]]:
    slowest, fastest = figures["speed_m_s"]
    speeds = f"{slowest:g} to {fastest:g}" if slowest < fastest else f"{slowest:g}"
    lines = [("Driven", f"{figures['distance_m']:.1f} m at {speeds} m/s")]
    if "hit_rate" in figures:
        lines.append(("Weeds hit", f"{figures['hit_rate']:.1%} of {figures['weeds']:,}"))
        if crop := figures["crop_plants"]:
            lines.append(("Crop wetted", f"{figures['crop_wetted']:,} of {crop:,} plants"))
    else:
        lines.append(("Plants to spray", f"{figures['weeds']:,}"))
        if crop := figures["crop_plants"]:
            lines.append(("Plants in the rows", f"{crop:,}"))
    lines += [
        ("Sprayed", f"{figures['sprayed_m2']:.2f} of {figures['blanket_m2']:.2f} m²"),
        ("Chemical saved", f"{figures['chemical_saved']:.1%} against blanket spraying"),
        ("Late pulses", f"{figures['late_pulses']:,} of {figures['pulses']:,}"),
        ("Unseen", f"{figures['unseen_m']:.2f} m"),
    ]
    if figures["top_speed_m_s"] is not None:
        lines.append(("Highest usable speed", f"{figures['top_speed_m_s']:.1f} m/s"))
    # It would spray a crop too, so its hit rate there is no comparison.
    if (lane := figures.get("lane_sprayer")) and not figures["crop_plants"]:
        result = f"{lane['hit_rate']:.1%} hit, {lane['sprayed_m2']:.2f} m² sprayed"
        lines.append(("Tuned lane sprayer", result))
    return lines
