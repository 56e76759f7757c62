import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from ftarm.finetune import fit
from safetensors.torch import load_file
from staged_sets import stage_folders

# With five parts for the probe, some batches have fewer photos than there are processes.
RECIPE = {"resolution": 32, "epochs": 2, "validation": 0.2, "batch": 3}
# The launched processes get the tests' quick encoder too, so that they download none.
PROGRAM = """
import sys, pathlib, pytest
from ftarm.cli import main
from intake_sets import colour_encoder
colour_encoder(pytest.MonkeyPatch(), pathlib.Path(sys.argv.pop()))
main()
"""


@pytest.fixture
def rendezvous():
    """The variables with which two processes meet. The launcher's own store would listen widely."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore(
        "127.0.0.1", port, is_master=True, master_listen_fd=listener.detach()
    )
    yield {
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(store.port),
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
        "WORLD_SIZE": "2",
    }


def test_two_processes_train_the_model_that_one_does(smolvlm, encoded, rendezvous, tmp_path):
    photos, recipe = stage_folders(tmp_path / "set", 3), tmp_path / "recipe.yaml"
    recipe.write_text(yaml.safe_dump(RECIPE))
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [Path(sys.executable).with_name("accelerate"), "launch", "--cpu"]
    command += ["--num_processes=1", tmp_path / "program.py", "finetune", photos, "--mode", "ft"]
    command += ["--backbone", smolvlm, "--recipe", recipe, "--out", tmp_path / "two", tmp_path]
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    shared = (
        os.environ | rendezvous | {"PYTHONPATH": os.pathsep.join(paths), "OMP_NUM_THREADS": "1"}
    )
    launches = [
        subprocess.Popen(
            command,
            env=shared | {"RANK": rank, "LOCAL_RANK": rank},
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        for rank in "01"
    ]
    try:
        one = fit(photos, tmp_path / "one", mode="ft", backbone=smolvlm, recipe=recipe).tuned
        first, second = (launch.communicate(timeout=300)[1] for launch in launches)
    finally:
        for launch in launches:
            if launch.poll() is None:
                os.killpg(launch.pid, signal.SIGKILL)
    assert [launch.returncode for launch in launches] == [0, 0], first + second
    assert "Epoch 2/2" in first
    assert "Epoch" not in second

    two = fit(photos, tmp_path / "two", mode="ft", backbone=smolvlm, recipe=recipe).tuned
    weights = [load_file(model.folder / "adapter_model.safetensors") for model in (one, two)]
    torch.testing.assert_close(*weights, rtol=0, atol=1e-4)
    for alone, together in zip(one.manifest.epochs, two.manifest.epochs, strict=True):
        assert together.model_dump() == pytest.approx(alone.model_dump(), rel=1e-3)
