"""`fieldseg doctor`: is this PC ready for the field?"""

from typer import Exit

from fieldseg.cli.options import AsJson, CameraKind, ConfigFile, FrameRate, ModelName, Serial

_STYLES = {"ok": "green", "warning": "yellow", "problem": "bold red"}


def doctor(
    config: ConfigFile = None,
    camera: CameraKind = None,
    serial: Serial = None,
    model: ModelName = None,
    fps: FrameRate = None,
    as_json: AsJson = False,
) -> None:
    """Check this PC, its camera and its config."""
    import json

    from rich.console import Console
    from rich.text import Text

    from fieldseg.cli.terminal import start_logging
    from fieldseg.daemon.doctor.examine import examine

    start_logging()
    screen = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    chosen = {"kind": camera, "serial": serial, "fps": fps}
    findings = []
    for finding in examine(config, model=model, camera=chosen):
        findings.append(finding)
        if not as_json:
            level = Text(f"{finding.level:8}", _STYLES[finding.level])
            screen.print(level, f"{finding.topic:12}{finding.text}")
            if finding.advice:
                screen.print(f"{'':21}{finding.advice}")
    if as_json:
        print(json.dumps({"findings": [finding._asdict() for finding in findings]}, indent=2))
    raise Exit(int(any(finding.level == "problem" for finding in findings)))
