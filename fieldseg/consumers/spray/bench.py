"""The sprayer on a clock that only counts, for the simulator and for replay."""

from fieldseg.consumers.spray.events import Event
from fieldseg.consumers.spray.lookout import Lookout, Sighting
from fieldseg.consumers.spray.settings import SprayConfig
from fieldseg.consumers.spray.sprayer import Sprayer
from fieldseg.wire import Mask


class Bench:
    """An armed sprayer. `times[n]` holds the moments at which valve `n` was told to switch."""

    def __init__(self, config: SprayConfig, now: float = 0.0) -> None:
        self.events: list[Event] = []
        self.times: list[list[float]] = [[] for _ in config.nozzles]
        self.now = now
        self.lookout = Lookout(config)
        self.sprayer = Sprayer(config, now, self.events.append)
        self.sprayer.armed = True
        self.decision = self.sprayer.decide(now)

    def run_until(self, time: float) -> None:
        while self.decision.until < time:
            self.now = self.decision.until
            self.decide()
        self.now = max(time, self.now)

    def see(self, mask: Mask, arrival: float) -> Sighting:
        self.run_until(arrival)
        sighting = self.lookout.examine(mask)
        self.sprayer.see(sighting, self.now)
        self.decide()
        return sighting

    def hear(self, speed_m_s: float | None, arrival: float) -> None:
        self.run_until(arrival)
        self.sprayer.hear(speed_m_s, self.now)
        self.decide()

    def decide(self) -> None:
        self.decision = self.sprayer.decide(self.now)
        for times, is_open in zip(self.times, self.decision.open, strict=True):
            if len(times) % 2 != is_open:
                times.append(self.now)

    def finish(self) -> None:
        self.sprayer.armed = False
        self.decide()
