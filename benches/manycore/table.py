"""What is simulated: the machines, the runtimes, the rows, and Treadle's target in each."""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class Machine(NamedTuple):
    cores_per_cache: int
    cores_per_socket: int
    # The time that a cache line takes from one core to another.
    in_cache_ns: int
    in_socket_ns: int
    across_sockets_ns: int


MACHINES = {"chiplets": Machine(8, 96, 25, 105, 200), "mesh": Machine(48, 48, 55, 55, 110)}


class Runtime(NamedTuple):
    build: str  # Of CMakeLists.txt.
    environment: Mapping[str, str] = {}
    rivals: tuple[str, ...] = ()  # Treadle's columns have them, and are held against the best.
    label: str = ""  # In the chart, if the column's name is not enough.


OPENMP_PEERS = ("libgomp", "libomp")
PEERS = (*OPENMP_PEERS, "oneTBB", "Taskflow")
PRELOAD = {"LD_PRELOAD": "libtreadle_omp.so"}
# Otherwise libomp asks `cpuid` for the topology, which the emulator answers for a single core.
FLAT = {"KMP_TOPOLOGY_METHOD": "flat"}
FLEXIBLE = {"TREADLE_OMP_TEAMS": "flexible"}

RUNTIMES = {
    "libgomp": Runtime("gcc"),
    "libomp": Runtime("clang", FLAT),
    "oneTBB": Runtime("tbb"),
    "Taskflow": Runtime("taskflow"),
    "rayon": Runtime("rayon"),
    "crate": Runtime("crate", {}, ("rayon",), "Treadle, Rust crate"),
    "treadle": Runtime("balanced", {}, PEERS, "Treadle, balanced loop"),
    "aten": Runtime("aten", {}, PEERS, "Treadle, ATen's loop"),
    "omp-gcc": Runtime("gcc", PRELOAD, OPENMP_PEERS, "Treadle OpenMP, GCC"),
    "omp-clang": Runtime("clang", PRELOAD | FLAT, OPENMP_PEERS, "Treadle OpenMP, Clang"),
    "flexible": Runtime("gcc", PRELOAD | FLEXIBLE, OPENMP_PEERS, "Treadle OpenMP, flexible"),
}
OPENMP = (*OPENMP_PEERS, "omp-gcc", "omp-clang", "flexible")
LOOPS = (*OPENMP, "oneTBB", "treadle", "aten", "rayon", "crate")
NESTING = ("oneTBB", "treadle", "rayon", "crate")  # The others run an inner loop serially.
GRAPHS = ("oneTBB", "Taskflow", "treadle")

# The longest time allowed in µs, given a column, the cores, and the times of its rivals.
Target = Callable[[str, int, Mapping[str, float]], float]
IDEAL_US = 50  # Of a loop with 50 µs of work a core.


def level(column: str, cores: int, rivals: Mapping[str, float]) -> float:
    return 1.05 * min(rivals.values())


def narrow(balanced_us: float) -> Target:
    """The balanced loop may use fewer threads, so its time need not grow with the cores."""

    def target(column: str, cores: int, rivals: Mapping[str, float]) -> float:
        allowed = level(column, cores, rivals)
        return min(allowed, balanced_us) if column == "treadle" else allowed

    return target


def fair(ideal_us: Callable[[int], float] = lambda cores: IDEAL_US) -> Target:
    """Sharing may cost a strict team more, as all its members must run at once."""

    def target(column: str, cores: int, rivals: Mapping[str, float]) -> float:
        factor = 2 if column in ("omp-gcc", "omp-clang") else 1.4
        return min(level(column, cores, rivals), factor * ideal_us(cores))

    return target


def ideal_beside_neighbours(cores: int) -> float:
    """They hold an eighth of the cores, and the caller has 20 µs of its own between loops."""
    return IDEAL_US * cores / max(1, cores - (cores + 7) // 8) + 20


def waking(column: str, cores: int, rivals: Mapping[str, float]) -> float:
    """OpenMP's peers spin through the pause, which Treadle must not."""
    return IDEAL_US + 50


def same_compiler(column: str, cores: int, rivals: Mapping[str, float]) -> float:
    """The compiler decides how the work is done."""
    return 1.05 * rivals["libomp" if column == "omp-clang" else "libgomp"]


class Row(NamedTuple):
    program: str  # In scenarios/.
    scenario: str
    columns: tuple[str, ...] = LOOPS
    target: Target = level
    environment: Mapping[str, str] = {}
    processes: int = 1


BOUND = {"OMP_PROC_BIND": "close", "OMP_PLACES": "threads"}

ROWS = {
    "empty loop": Row("loops", "empty", target=narrow(1)),
    "20 us of work": Row("loops", "small", target=narrow(6)),
    "186 us of work": Row("loops", "medium"),
    "50 us a core": Row("loops", "large"),
    "after a pause": Row("loops", "cold", target=waking),
    "mixed sizes": Row("loops", "mixed"),
    "nested loops": Row("loops", "nested", NESTING),
    "nested, skewed": Row("loops", "nested_skewed", NESTING),
    "2 callers": Row("loops", "callers2", target=fair()),
    "4 callers": Row("loops", "callers4", target=fair()),
    "4 processes": Row("loops", "callers1", target=fair(), processes=4),
    "busy neighbours": Row("loops", "neighbours", target=fair(ideal_beside_neighbours)),
    "task tree": Row("tasks", "tree"),
    "task fan": Row("tasks", "fan", (*OPENMP, "oneTBB", "treadle")),
    "wide graph, 1 us": Row("graphs", "wide1", GRAPHS),
    "wide graph, 10 us": Row("graphs", "wide10", GRAPHS),
    "wide graph, 100 us": Row("graphs", "wide100", GRAPHS),
    "deep graph, 1 us": Row("graphs", "deep1", GRAPHS),
    "deep graph, 10 us": Row("graphs", "deep10", GRAPHS),
    "deep graph, 100 us": Row("graphs", "deep100", GRAPHS),
    "irregular graph": Row("graphs", "irregular", GRAPHS),
    "barrier": Row("constructs", "barrier", OPENMP),
    "reduction": Row("constructs", "reduction", OPENMP, same_compiler),
    "dynamic loop": Row("constructs", "dynamic", OPENMP),
    "guided loop": Row("constructs", "guided", OPENMP),
    "single": Row("constructs", "single", OPENMP),
    "critical": Row("constructs", "critical", OPENMP),
    "bound, empty loop": Row("loops", "empty", OPENMP, environment=BOUND),
    **{
        f"elastic, {callers} at once": Row("elastic", str(callers), ("aten", "omp-gcc"))
        for callers in (1, 2, 3, 4, 6, 8, 11, 16)
    },
}
