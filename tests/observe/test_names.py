"""What spans and tracks are called, and where they lie in time."""

import shutil
import time
import unittest

from support import BUILT, OBSERVED, Case, events

KERNELS = ["kernels::plain", "kernels::scheduled", "kernels::templated"]


class Names(Case):
    def names(self) -> list[str]:
        return list(dict.fromkeys(span["name"] for span in events(self.trace)))

    def test_regions_are_named_after_the_users_function(self) -> None:
        for variant in ("gcc", "clang", "gcc_stripped", "clang_stripped"):
            with self.subTest(variant):
                library = f"libregions_{variant}.so"
                self.call(OBSERVED, "regions", str(BUILT / library))
                self.assertEqual(len(self.names()), len(KERNELS))
                for name, kernel in zip(self.names(), KERNELS, strict=True):
                    self.assertRegex(name, rf"^{kernel} \({library}(\+0x[0-9a-f]+)?\)$")

    def test_each_member_is_on_its_threads_track(self) -> None:
        self.call(OBSERVED, "thread", "caller", "regions", str(BUILT / "libregions_gcc.so"))
        tracks = {event.get("tid"): event["args"]["name"] for event in events(self.trace, "M")}
        places = [(span["args"]["id"], tracks[span["tid"]]) for span in events(self.trace)]
        self.assertEqual(sorted(places), [(0, "caller")] * 3 + [(1, "treadle-0")] * 3)

    def test_a_library_that_was_replaced_gives_offsets_not_wrong_names(self) -> None:
        shutil.copy(BUILT / "libregions_gcc.so", self.folder / "lib.so")
        shutil.copy(BUILT / "libregions_clang.so", self.folder / "new.so")
        self.observe("load ./lib.so move new.so lib.so regions ./lib.so")
        self.assertEqual(len(self.names()), len(KERNELS))
        for name in self.names():
            self.assertRegex(name, r"^lib\.so\+0x[0-9a-f]+$")

    def test_any_text_stays_text(self) -> None:
        for name in ['"},{"\\', "tab\tline\n\x01\x7f\u2028", "é漢😀", "</script>%s"]:
            with self.subTest(name):
                self.call(OBSERVED, "node", name)
                self.assertEqual(self.names()[0], name)

    def test_bytes_that_are_not_text_are_replaced(self) -> None:
        program = self.folder / 'a\udcff"\n'
        shutil.copy(OBSERVED, program)
        self.call(bytes(program), "thread", b'b\xe6"', "loops", "1")
        tracks = [event["args"]["name"] for event in events(self.trace, "M")]
        self.assertEqual(tracks[:2], ['a\ufffd"\n', 'b\ufffd"'])
        self.assertEqual(self.names(), ['chunk (a\ufffd"\n)'])

    def test_a_long_name_is_cut_between_characters(self) -> None:
        self.call(OBSERVED, "node", "漢" * 1000)
        self.assertEqual(self.names()[0], "漢" * 85)

    def test_a_node_without_a_name_has_its_functions(self) -> None:
        self.call(OBSERVED, "node", "")
        self.assertEqual(self.names(), ["node (observed)", "chunk (observed)"])

    def test_spans_nest_and_are_on_the_monotonic_clock(self) -> None:
        before = time.monotonic_ns() / 1000
        self.observe("node outer")
        after = time.monotonic_ns() / 1000
        outer, *chunks = events(self.trace)
        self.assertEqual((outer["name"], outer["cat"]), ("outer", "node"))
        self.assertEqual(sorted(chunk["args"]["id"] for chunk in chunks), [0, 1])
        for chunk in chunks:
            ends = [span["ts"] + span["dur"] for span in (chunk, outer)]
            times = [before, outer["ts"], chunk["ts"], *ends, after]
            self.assertEqual(times, sorted(times))


unittest.main()
