"""For the ctypes structures that mirror those of the simulators' C."""


def fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]
