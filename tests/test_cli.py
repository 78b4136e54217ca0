import re

import pytest

import spikenet as sn
from spikenet.cli import main

FILE = """
import spikenet as sn
from spikenet.units import Hz

def build(rate=100 * Hz, size=50, label="in"):
    net = sn.Network()
    net.poisson_source(label, size, rate)
    return net
"""


@pytest.fixture
def spikenet(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FILE)

    def call(*words):
        status = main(words)
        return status, "".join(capsys.readouterr())

    return call


def test_run_prints_device_rates_and_speed_and_plots(spikenet, tmp_path):
    status, text = spikenet(
        "run", "coba", "--duration", "200ms", "--realizations", "2", "--seed", "3", "--plot", "r.png"
    )
    assert status == 0
    assert re.search(
        r"device .*bit-exact\nrate +cells: [12]\d\.\d\d Hz \(from .* in 2 realizations\)\nspeed .*us a step", text
    )
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("duration", ["0.05s", "50 ms", "50*ms", "5e-2*second"])
def test_run_takes_a_file_and_settings_as_people_type_them(spikenet, duration):
    settings = ["--set", "rate=2 kHz", "--set", "size = 2e2", "--set", "label=7"]
    status, text = spikenet("run", "mine.py", "--duration", duration, "--device", "reference", *settings)
    assert status == 0
    assert float(re.search(r"7: (\S+) Hz", text)[1]) == pytest.approx(2000, rel=0.03)
    assert "0.05 s simulated" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run cobba", "Did you mean 'coba'"),
        ("run coba --duration 5", "--duration needs a unit like ms"),
        ("run coba --duration 1,5s", "write it like 1500 or 1.5"),
        ("run coba --duration 0s", "must be positive"),
        ("run coba --set we=5nS", "Did you mean 'w_e'"),
        ("run coba --set w_e=5", "needs a unit like nS"),
        ("run coba --set w_e", "NAME=VALUE"),
        ("run coba --set size=big", "a value like 4000"),
        ("run coba --set w_e=5*__import__('os')", "not a function"),
        ("run coba --plot nowhere/r.png", "no folder 'nowhere'"),
        ("run coba --plot raster", "ends in .png"),
        ("run coba --device abacus", "matches 'abacus'"),
        ("verify coba --device reference", "no OpenCL device to verify"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(spikenet, words, message):
    status, text = spikenet(*words.split())
    assert status == 2
    assert text.startswith("spikenet: error: ") and message in text


def test_devices_and_verify(spikenet, device):
    assert re.search(f"{re.escape(device.name)}.*bit-exact", spikenet("devices")[1])
    status, text = spikenet("verify", "cuba", "--duration", "30ms", "--device", device.name)
    assert (status, text.endswith("equals the reference, bit for bit, over 300 steps\n")) == (0, True)


def test_an_interrupted_run_leaves_the_earlier_result(spikenet, tmp_path, monkeypatch):
    words = ("run", "mine.py", "--device", "reference", "--out", "out.h5", "--duration", "5ms")
    assert spikenet(*words)[0] == 0 and not (tmp_path / "out.h5.unfinished").exists()
    earlier = (tmp_path / "out.h5").read_bytes()
    monkeypatch.setattr(
        "spikenet.running.progress.ProgressAndInterrupt.reached", lambda self, _: self._on_signal(2, None)
    )
    assert spikenet(*words, "--seed", "1", "--overwrite")[0] == 130 and (tmp_path / "out.h5").read_bytes() == earlier


def test_a_sweep_runs_whole_and_stretches_off_the_grid_end_on_time(spikenet, tmp_path):
    (tmp_path / "mine.py").write_text(FILE.replace("rate=100 * Hz", "rate=sn.PerRealization([1, 2, 3] * Hz)"))
    words = "run mine.py --device reference --duration 1ms --out a.h5 --checkpoint-every 0.25ms --resume"
    assert "in 3 realizations" in spikenet(*words.split())[1]
    assert "finished already" in spikenet(*words.split())[1]
    assert sn.Result.load("a.h5").stop == 1
