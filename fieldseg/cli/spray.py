"""`fieldseg spray`: spot spraying, its controls, and its trials."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fieldseg.cli.options import AsJson, ConfigFile, Endpoint, ModelName
from fieldseg.errors import InputError

if TYPE_CHECKING:
    from fieldseg.consumers.spray.settings import SprayConfig


def spray(
    config: ConfigFile = None,
    endpoint: Endpoint = None,
    arm: Annotated[bool, Option("--arm", help="Let the running sprayer spray.")] = False,
    disarm: Annotated[bool, Option("--disarm", help="Stop it spraying.")] = False,
    status: Annotated[bool, Option("--status", help="Show its state.")] = False,
    close: Annotated[bool, Option("--close", help="Close the valves, even if it is gone.")] = False,
    simulate: Annotated[bool, Option("--simulate", help="Try a simulated field.")] = False,
    seed: Annotated[int | None, Option(metavar="N", min=0, help="Pick that field.")] = None,
    replay: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Try a recording, video or pictures.")
    ] = None,
    speed: Annotated[float | None, Option(metavar="M/S", help="The replay's ground speed.")] = None,
    model: ModelName = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a trial as HTML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Spray the plants in the mask stream. It starts disarmed."""
    from fieldseg.consumers.spray import control
    from fieldseg.consumers.spray.settings import SpeedSettings, load_spray_config
    from fieldseg.files import validating

    actions = sum(map(bool, (arm, disarm, status, close, simulate, replay)))
    for wrong, message in (
        (actions > 1, "give one of --arm, --disarm, --status, --close, --simulate and --replay"),
        (seed is not None and not simulate, "--seed needs --simulate"),
        (speed is not None and not replay, "--speed needs --replay"),
        (
            (report or model) and not (simulate or replay),
            "--report and --model need a trial: add --simulate or --replay",
        ),
        (close and not config, "--close needs the --config that names the valves"),
    ):
        if wrong:
            raise InputError(message)
    settings = load_spray_config(config, endpoint=endpoint)
    if speed is not None:
        with validating("--speed"):
            settings = settings.model_copy(update={"speed": SpeedSettings(fixed_m_s=speed)})
    if close:
        control.make_safe(settings)
    elif arm or disarm or status:
        state = control.ask(settings, "arm" if arm else "disarm" if disarm else "status")
        print(state.encode().decode() if as_json else state)
    elif simulate or replay:
        _try(settings, replay, seed or 0, model, report, as_json)
    else:
        options = {"--config": config, "--endpoint": endpoint}
        _serve(settings, as_json, [f"{name}={value}" for name, value in options.items() if value])


def _try(
    settings: "SprayConfig",
    paths: list[Path] | None,
    seed: int,
    model: str | None,
    report: Path | None,
    as_json: bool,
) -> None:
    import json

    from fieldseg.batch import Problems
    from fieldseg.cli.terminal import progress, start_logging
    from fieldseg.consumers.spray.replay import replay
    from fieldseg.consumers.spray.simulate import simulate
    from fieldseg.consumers.spray.summary import summarise

    if report:
        from fieldseg.consumers.spray.report import write_report

        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{report}: the report's name must end in .html")
    start_logging()
    problems = Problems()
    if paths:
        trial = replay(settings, paths, model, problems, lambda f, n: progress(f, "Replaying", n))
    else:
        trial = simulate(settings, seed, model, track=lambda f, n: progress(f, "Driving", n))
    lines = (f"{name:22}{value}" for name, value in summarise(trial.figures))
    print(json.dumps(trial.figures) if as_json else "\n".join(lines))
    if report:
        write_report(report, trial)
    problems.raise_if_any()


def _serve(settings: "SprayConfig", as_json: bool, options: list[str]) -> None:
    import shlex
    import signal

    from fieldseg.cli.terminal import log, start_logging, status_line, stop_on_signals

    stop = stop_on_signals()
    for number in (signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP):
        # Their defaults would end or freeze the process with its valves open.
        signal.signal(number, signal.getsignal(signal.SIGTERM))
    start_logging()

    from fieldseg.consumers.spray.service import Service

    with Service(settings, stop) as service:
        log.info("Masks from %s, %s mode", settings.endpoint, settings.mode)
        log.info("Output: %s. Pulse log: %s", settings.output.kind, service.journal.path)
        log.info("Disarmed. To arm: %s", shlex.join(["fieldseg", "spray", *options, "--arm"]))
        with status_line() as show:
            service.run(
                lambda text: (
                    print(service.state.encode().decode(), flush=True) if as_json else show(text)
                )
            )
    log.info("Stopped: %s", service.status())
