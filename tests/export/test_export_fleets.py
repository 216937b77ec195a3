import json
import zlib

import pytest

from edge_mevt import NoveltyDetector, load
from edge_mevt.export.bundle import Capacity, bundle
from edge_mevt.model.abi import STATUS
from edge_mevt.model.codec import for_device
from tests.export.programs import Program, run
from tests.references.simulated import noise, vibration
from tests.support import standard


@pytest.mark.parametrize(
    ("names", "by_default", "generic"),
    [
        (["RPM", "Oil"], "OK", "OK"),
        (["oil", "rpm"], "OTHER_CHANNELS", "OTHER_CHANNELS"),
        (["rpm", "coolant"], "OTHER_CHANNELS", "OK"),
    ],
)
def test_an_update_must_have_the_channels_in_order(need, tmp_path, names, by_default, generic):
    need("cc")
    old, new = standard(channels=["rpm", "oil"]), standard(channels=names, p=0.1)
    for capacity, status in ((None, by_default), (Capacity(2, 1, 30), generic)):
        assert (
            Program(old.model, "host", tmp_path, capacity)(noise(1), new.model)["init"]
            == STATUS[status]
        )


def test_a_waveform_goes_by_its_axes_and_rate_and_a_bare_model_keeps_its_hash(tmp_path):
    def fitted(rate, axes, shaft=50):
        return NoveltyDetector(sample_rate=rate).fit(vibration(3, shaft=shaft), channels=axes).model

    model = fitted(8000, "xyz")
    assert model.name_hashes == fitted(8000, "xyz", 300).name_hashes
    assert (
        len({one.name_hashes[0] for one in (model, fitted(8000, "yxz"), fitted(4000, "xyz"))}) == 3
    )
    (tmp_path / "bare").write_bytes(for_device(model))
    assert load(tmp_path / "bare").model.name_hashes == model.name_hashes


def test_firmware_reads_the_revision_that_a_refit_counts_up(need, cli, tmp_path):
    need("cc")
    (log := tmp_path / "log.csv").write_text(
        "RPM,oil\n" + "".join(f"{a},{b}\n" for a, b in noise(300))
    )
    cli("fit", log, "-o", tmp_path / "a", "--revision", 41)
    said = json.loads(cli("fit", log, "-o", tmp_path / "b", "--like", tmp_path / "a", "--json").out)
    bundle(load(tmp_path / "b").model, "c", "d").write(tmp_path)
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        #include "d_detector.h"
        int main(void) {
            printf("%u %u", d_identity(d_model).revision, d_identity(d_model).names);
        }""")
    run("cc main.c d_detector.c d_kernel.c", tmp_path)
    expected = 42, zlib.crc32(b"rpm\noil")
    assert tuple(map(int, run("./a.out", tmp_path).split())) == expected
    assert (said["revision"], said["names_hash"]) == expected
