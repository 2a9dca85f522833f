"""The report's three charts, as inline SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packshot.evaluation.figures import OperatingPoint
from packshot.evaluation.report.markup import Markup, tag
from packshot.evaluation.statistics import Calibration

_LEFT, _TOP, _WIDTH, _HEIGHT = 52, 12, 290, 200


@dataclass(frozen=True, slots=True)
class _Axis:
    title: str
    low: float = 0
    high: float = 1

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        return [self.low + (self.high - self.low) * step / 5 for step in range(6)]

    @classmethod
    def from_zero(cls, title: str, largest: float) -> "_Axis":
        """An axis whose ticks are whole, round numbers."""
        steps = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
        return cls(title, 0, 5 * next(step for step in steps if 5 * step >= largest))


@dataclass(frozen=True, slots=True)
class _Plot:
    across: _Axis
    up: _Axis

    def x(self, value: float) -> float:
        return round(_LEFT + _WIDTH * self.across.share(value), 1)

    def y(self, value: float) -> float:
        return round(_TOP + _HEIGHT * (1 - self.up.share(value)), 1)

    def line(self, points: Sequence[tuple[float, float]], style: str) -> Markup:
        return tag("polyline", points=" ".join(f"{self.x(x)},{self.y(y)}" for x, y in points), class_=style)

    def dot(self, x: float, y: float, radius: float, hint: str) -> Markup:
        return tag("circle", tag("title", hint), cx=self.x(x), cy=self.y(y), r=round(radius, 1))

    def around(self, *marks: Markup) -> Markup:
        bottom = _TOP + _HEIGHT
        frame = [
            *(self.line([(self.across.low, y), (self.across.high, y)], "grid") for y in self.up.ticks()),
            *(tag("text", f"{y:g}", x=_LEFT - 22, y=self.y(y) + 4, dx=6) for y in self.up.ticks()),
            *(tag("text", f"{x:g}", x=self.x(x), y=bottom + 18) for x in self.across.ticks()),
            tag("text", self.across.title, x=_LEFT + _WIDTH / 2, y=bottom + 36),
            tag("text", self.up.title, transform=f"translate(11 {_TOP + _HEIGHT / 2}) rotate(-90)"),
        ]
        label = f"{self.up.title} against {self.across.title}"
        return tag("svg", *frame, *marks, viewBox="0 0 360 256", role="img", aria_label=label)


def coverage_chart(points: Sequence[OperatingPoint]) -> Markup:
    lowest = min((point.precision for point in points), default=0)
    plot = _Plot(_Axis("Coverage"), _Axis("Precision", next(low for low in (0.9, 0.75, 0.5, 0) if low <= lowest)))
    dots = (
        plot.dot(at.coverage, at.precision, 2.5, f"Confidence {at.threshold:.3f} or more: precision {at.precision:.3f}")
        for at in points[:: max(1, len(points) // 60)]
    )
    return plot.around(plot.line([(point.coverage, point.precision) for point in points], "curve"), *dots)


def calibration_chart(calibration: Calibration) -> Markup:
    plot = _Plot(_Axis("Confidence"), _Axis("Share that is right"))
    fullest = max(each.count for each in calibration.bins)
    dots = (
        plot.dot(each.confidence, each.accuracy, 2.5 + 8 * (each.count / fullest) ** 0.5, f"Photos: {each.count}")
        for each in calibration.bins
    )
    return plot.around(plot.line([(0, 0), (1, 1)], "ideal"), *dots)


def latency_chart(seconds: Sequence[float]) -> Markup:
    milliseconds = np.array(seconds) * 1000
    # The slowest hundredth joins the last bar, so that one cold start does not squeeze all the rest into the first.
    across = _Axis.from_zero("Milliseconds", float(np.percentile(milliseconds, 99, method="lower")))
    counts, edges = np.histogram(np.minimum(milliseconds, across.high), 25, (0, across.high))
    plot = _Plot(across, _Axis.from_zero("Photos", counts.max()))
    bars = (
        tag("rect", x=plot.x(edge), y=plot.y(count), width=_WIDTH / 25 - 1, height=plot.y(0) - plot.y(count))
        for count, edge in zip(counts, edges[:-1], strict=True)
    )
    return plot.around(*bars)
