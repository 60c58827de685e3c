import os

import pytest
import torch

torch.set_num_threads(1)  # The tests run in one process per core.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Every test is seeded, and has its own working folder and data folder."""
    torch.manual_seed(0)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POOLX_DATA", str(tmp_path / "data"))
    monkeypatch.delenv("POOLX_DEBUG", raising=False)
