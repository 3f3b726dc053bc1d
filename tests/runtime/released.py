"""The record of released names and signatures, in released.txt.

`python -m tests.runtime.released` adds new names and arguments to it. A line that the package
breaks is left as it is, unless its name is given on the command line.
"""

import ast
import inspect
import sys
from pathlib import Path

import dpops

RECORD = Path(__file__).with_name("released.txt")


def _attributes(prefix, kind):
    """Looked up on the class, so that no device is needed. Methods lose their `self`."""
    members = {name: getattr(kind, name) for name in dir(kind) if not name.startswith("_")}
    return {
        f"{prefix}.{name}": member.__get__(kind) if inspect.isfunction(member) else member
        for name, member in members.items()
    }


def _signature(member):
    if not callable(member):
        return ""
    parameters = inspect.signature(member).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def current():
    """Each public name's signature, without annotations. That of an attribute is empty."""
    members = {name: getattr(dpops, name) for name in dpops.__all__}
    for name, kind in members.copy().items():
        if inspect.isclass(kind):
            members |= _attributes(name, kind)
    members |= _attributes("at[]", type(dpops.at(None)[0]))
    members |= {f"numpy.{name}": getattr(dpops.numpy, name) for name in dpops.numpy.__all__}
    return {name: _signature(member) for name, member in members.items()}


def recorded():
    lines = (line.partition("(") for line in RECORD.read_text().splitlines())
    return {name: bracket + rest for name, bracket, rest in lines}


def _ways_to_pass(signature):
    """Each position and keyword, with the default of its argument, or None if it is required."""
    arguments = ast.parse(f"def function{signature}: ...").body[0].args
    positional = arguments.posonlyargs + arguments.args
    required = [None] * (len(positional) - len(arguments.defaults))
    defaults = required + arguments.defaults + arguments.kw_defaults
    ways = []
    for place, argument in enumerate(positional + arguments.kwonlyargs):
        places = {(place, argument.arg)} if argument in positional else set()
        keywords = set() if argument in arguments.posonlyargs else {argument.arg}
        ways.append((places | keywords, defaults[place] and ast.unparse(defaults[place])))
    return ways


def is_kept(old, new):
    """Whether every call that the signature `old` allows means the same under `new`."""
    if not old or not new:
        return old == new
    before, after = _ways_to_pass(old), _ways_to_pass(new)
    still_accepted = all(
        any(ways <= others and default in (None, other) for others, other in after)
        for ways, default in before
    )
    none_newly_required = all(
        any(ways <= others for ways, _ in before) for others, other in after if other is None
    )
    return still_accepted and none_newly_required


def updated(old, new, broken_on_purpose):
    kept = {
        name: signature
        for name, signature in old.items()
        if name not in broken_on_purpose and not is_kept(signature, new.get(name))
    }
    return new | kept


if __name__ == "__main__":
    record = updated(recorded(), current(), sys.argv[1:])
    RECORD.write_text("".join(f"{name}{record[name]}\n" for name in sorted(record)))
