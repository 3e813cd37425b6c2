"""`fieldseg run`: the daemon."""

from fieldseg.cli.options import (
    CameraKind,
    ConfigFile,
    Endpoint,
    FrameLimit,
    FrameRate,
    ModelName,
    Serial,
)


def run(
    config: ConfigFile = None,
    camera: CameraKind = None,
    serial: Serial = None,
    model: ModelName = None,
    endpoint: Endpoint = None,
    fps: FrameRate = None,
    frames: FrameLimit = None,
) -> None:
    """Segment a camera's frames and publish the masks."""
    import signal

    from fieldseg.cli.terminal import log, start_logging, status_line, stop_on_signals

    stop = stop_on_signals()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])  # until the daemon can reload
    start_logging()

    from functools import partial
    from shlex import quote

    from fieldseg.config import load_config
    from fieldseg.daemon.service import Daemon

    chosen = {"kind": camera, "serial": serial, "fps": fps}
    with Daemon(
        partial(load_config, config, model=model, endpoint=endpoint, camera=chosen)
    ) as daemon:
        settings, pipeline = daemon.config, daemon.pipeline
        log.info("Model %s (%s)", settings.model, pipeline.segmenter.model.hash)
        address = settings.endpoint.replace("*", "127.0.0.1")
        log.info("Publishing masks on %s. To subscribe:", settings.endpoint)
        log.info("  fieldseg watch --endpoint %s", quote(address))
        log.info('  fieldseg.Subscriber("%s").receive()', address)
        with status_line() as show:
            daemon.run(lambda: stop.is_set() or pipeline.frames == frames, show)
    log.info("Stopped: %s", daemon.status())
