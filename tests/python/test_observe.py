import dataclasses
import json
import os
import re
from pathlib import Path

import pytest
import treadle
from conftest import Programs

PREFIX = Path(treadle.cmake_prefix_path)
HEADER = (PREFIX / "include" / "treadle.h").read_text()


def spans(trace: Path) -> list[str]:
    events = json.loads(trace.read_text())["traceEvents"]
    return [event["name"] for event in events if event["ph"] == "X"]


def test_info_follows_the_settings_and_the_mask(programs: Programs) -> None:
    programs.launcher = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    programs.run(
        """
        info = treadle.info()
        assert (info.usable_cores, info.threads, info.interop_threads) == (1, 4, 6)
        assert info.backend == "SERIAL" and "4 (TREADLE_NUM_THREADS)" in str(info)
        assert {info.library} == probes.mapped("libtreadle.so")
        """,
        TREADLE_NUM_THREADS="4",
        TREADLE_NUM_INTEROP_THREADS="6",
        TREADLE_THREADING="serial",
    )
    assert f'#define TREADLE_VERSION "{treadle.info().version}"' in HEADER


def test_stats_has_the_headers_fields_in_order() -> None:
    struct = re.search(r"struct treadle_stats \{(.*?)\}", HEADER, re.DOTALL)
    fields = [field.name for field in dataclasses.fields(treadle.Stats)]
    assert re.findall(r"uint64_t (\w+);", struct[1]) == fields


def test_stats_count_what_happened_between(on_treadle: Programs) -> None:
    on_treadle.run(
        """
        probes.region()
        before = treadle.stats()
        probes.region()
        probes.region()
        between = treadle.stats() - before
        assert (before.teams, between.teams, between.graph_runs) == (1, 2, 0)
        """
    )


def test_trace_holds_its_block_alone_whatever_goes_wrong(on_treadle: Programs) -> None:
    on_treadle.run(
        """
        import ctypes, pytest, shutil

        def region_in(library):
            ctypes.CDLL(shutil.copy(os.environ["REGION_LIBRARY"], f"./{library}")).members()

        region_in("libbefore.so")
        with pytest.raises(KeyError), treadle.trace("a trace.json"):
            with pytest.raises(treadle.Error, match="already"), treadle.trace("inner.json"):
                pass
            region_in("libinside.so")
            raise KeyError
        region_in("libafter.so")
        """
    )
    names = " ".join(spans(on_treadle.folder / "a trace.json"))
    assert set(re.findall(r"lib(before|inside|after)", names)) == {"inside"}


def test_trace_refuses_an_unwritable_path(tmp_path: Path) -> None:
    with pytest.raises(treadle.Error, match="missing"), treadle.trace(tmp_path / "missing" / "t"):
        pass


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_activate_traces_each_process(programs: Programs, method: str) -> None:
    finished = programs.run(
        f"""
        import multiprocessing
        treadle.activate(threads=2, trace="t.json", summary=True)

        if __name__ == "__main__":
            probes.region()
            worker = multiprocessing.get_context({method!r}).Process(target=probes.region)
            worker.start()
            worker.join()
            print(worker.pid)
        """
    )
    for name in ("t.json", f"t.{finished.stdout.strip()}.json"):
        assert any("libregion" in span for span in spans(programs.folder / name))
    assert " 1 teams" in finished.stderr and "Warning" not in finished.stderr


@pytest.mark.parametrize("before", ["", "probes.region()", "treadle.stats()"])
def test_a_summary_comes_once_from_each_process_however_late_it_is_asked_for(
    programs: Programs, before: str
) -> None:
    finished = programs.run(
        f"""
        import multiprocessing
        treadle.activate(threads=2)
        {before}
        treadle.activate(summary=True)
        treadle.activate(summary=True)
        probes.region()
        worker = multiprocessing.get_context("fork").Process(target=probes.region)
        worker.start()
        worker.join()
        """
    )
    teams = re.findall(r"summary of .* (\d+) teams", finished.stderr)
    assert teams == ["1", "2" if "region" in before else "1"]


def test_activate_warns_of_an_unwritable_trace_and_goes_on(programs: Programs) -> None:
    finished = programs.run(
        "treadle.activate(threads=2, trace='missing/t.json'); assert probes.region() == (2, True)"
    )
    assert re.search("program.py.*RuntimeWarning.*missing/t.json", finished.stderr)
