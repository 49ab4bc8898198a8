"""usage: python -m axisfold [--report] (script.py | -m module) [arguments]

Runs a program as Python would, with the statistics of NumPy, pandas and xarray on axisfold.

  --report  at the end, write to stderr which calls were served, and why others were not
"""

import atexit
import io
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import NoReturn

from axisfold import accelerate


def _refuse(message: str) -> NoReturn:
    print(f"axisfold: {message}", file=sys.stderr)
    sys.exit(2)


def _run(arguments: list[str]) -> None:
    main = sys.modules["__main__"] = ModuleType("__main__")
    given = {"__builtins__", "__annotations__"} & globals().keys()  # By Python, to any `__main__`.
    vars(main).update({name: globals()[name] for name in given})
    # What Python itself calls for -m. The public `run_module` takes `__main__` away again when the
    # module ends, though its threads and exit handlers may still need it.
    run_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]
    if arguments[0] == "-m":
        sys.argv[:] = ["-m", *arguments[2:]]
        run_as_main(arguments[1])
        return
    sys.argv[:] = arguments
    path = os.path.join(os.getcwd(), arguments[0])
    # Python has put the working directory first, unless -I or -P forbade it.
    added = 0 if sys.flags.isolated or getattr(sys.flags, "safe_path", False) else 1
    if pkgutil.get_importer(path) is not None:  # A folder or a zip file.
        sys.path[:added] = [path]
        run_as_main("__main__", alter_argv=False)
        return
    sys.path[:added] = [os.path.dirname(os.path.realpath(path))] * added
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        _refuse(f"can't open file {path!r}: {error.strerror}")
    vars(main).update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    exec(compile(source, path, "exec", dont_inherit=True), vars(main))


def _hide_our_frames(trace: TracebackType | None) -> None:
    """Python goes on to report the error, and sets the exit status, as it would without us."""
    while trace is not None and trace.tb_frame.f_globals is globals():
        trace = trace.tb_next
    hook = sys.excepthook
    sys.excepthook = lambda kind, error, _: hook(kind, error.with_traceback(trace), trace)


def main(arguments: list[str]) -> None:
    report = arguments[:1] == ["--report"]
    arguments = arguments[report:]
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__, end="")
        return
    if arguments in ([], ["-m"]) or (arguments[0].startswith("-") and arguments[0] != "-m"):
        _refuse(f"expected a script, or -m and a module\n{__doc__}")
    run, process = accelerate(), os.getpid()

    def print_report() -> None:
        if os.getpid() == process:  # Not again in each forked child.
            print(run.report(), file=sys.__stderr__)

    if report:
        atexit.register(print_report)
    try:
        _run(arguments)
    except BaseException as error:
        if not isinstance(error, SystemExit):
            _hide_our_frames(error.__traceback__)
        raise


if __name__ == "__main__":
    main(sys.argv[1:])
