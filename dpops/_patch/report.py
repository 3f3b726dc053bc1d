"""The count and the time of each function's calls, and why some were left to dpnp."""

import re
import threading
from collections import Counter, defaultdict


class Report:
    def __init__(self) -> None:
        self.calls = Counter[str]()
        self.seconds = defaultdict[str, float](float)
        self.left = Counter[tuple[str, str]]()
        self._lock = threading.Lock()

    def add_served(self, name: str, seconds: float) -> None:
        with self._lock:
            self.calls[name] += 1
            self.seconds[name] += seconds

    def add_left(self, name: str, reason: str) -> None:
        """Reasons that differ only in their numbers count as one."""
        with self._lock:
            self.left[name, re.sub(r"(?<![a-z\d])-?\d[\d,]*(?<!,)", "N", reason)] += 1

    def __str__(self) -> str:
        lines = [f"dpops served {self.calls.total():,} calls of dpnp."]
        if self.calls:
            lines.append(f"{'':24}{'calls':>10}{'host ms':>12}")
        for name in sorted(self.calls, key=self.seconds.__getitem__, reverse=True):
            lines.append(f"  {name:22}{self.calls[name]:10,}{self.seconds[name] * 1e3:12,.1f}")
        if self.left:
            lines.append(f"It left {self.left.total():,} to dpnp.")
        for (name, reason), count in self.left.most_common():
            lines.append(f"  {name:22}{count:10,}  {reason}")
        return "\n".join(lines)
