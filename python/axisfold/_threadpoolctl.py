"""Lets threadpoolctl limit axisfold's threads, if it is installed."""

from axisfold import _core


def register() -> None:
    try:
        from threadpoolctl import LibController, register
    except ImportError:  # It is not installed, or is older than 3.2.
        return

    class Controller(LibController):  # type: ignore[misc]
        # The threads are not OpenMP's, but follow its controls: a limit on those applies here.
        user_api = "openmp"
        internal_api = "axisfold"
        filename_prefixes = ("_core",)
        check_symbols = ("axisfold_version",)

        def get_num_threads(self) -> int:
            return _core.default_thread_count()

        def set_num_threads(self, num_threads: int) -> None:
            _core.set_default_thread_count(num_threads)

        def get_version(self) -> str:
            return _core.__version__

    register(Controller)
