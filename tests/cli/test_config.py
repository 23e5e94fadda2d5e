"""Config files, each against the command line that it stands for."""

import shlex

import numpy as np
import pytest

KERNEL = "#if W == 2\n#error\n#endif\n__global__ void k(int n, const float* x) {}"
HEAD = 'file = "k.cu"\nargs = "8, in[8]"\ngrid = 4\n'


@pytest.fixture
def plan(launchbench, tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/k.cu").write_text(KERNEL)

    def dry_run(config, options=""):
        if config is None:
            options = f"job/k.cu --args 8,in[8] --grid 4 {options}"
        else:
            (tmp_path / "job/c.toml").write_bytes(config.encode("latin-1"))
            options += " --config job/c.toml"
        return launchbench("tune", *shlex.split(options), "--dry-run", "--arch", "sm_90")

    return dry_run


@pytest.mark.parametrize(
    ("lines", "options"),
    [
        ("block = 1_024", "--block 1024"),
        ("'block' = 0x40", "--block 64"),
        ('block = """\n32,\\\n   64"""', "--block 32,64"),
        ("block = '\\u0036'\nwhere = []".replace("'", '"'), "--block 6"),
        ('axis = [\n "n=1,2", # ]\n "m=3",\n]', "--axis n=1,2 --axis m=3"),
    ],
)
def test_toml(plan, lines, options):
    result = plan(HEAD + lines).expect(0)
    assert (result.stdout, result.stderr) == (plan(None, options).stdout, "")


@pytest.mark.parametrize(
    ("config", "options", "advice"),
    [
        (
            HEAD + "block = 32x8 # shape",
            "--block 32x8",
            'line 4: warning: in TOML, write this key once, as: block = "32x8"',
        ),
        (
            HEAD + 'axis = "n=1"\nblock = 1_0\naxis = "m=2"',
            "--axis n=1 --axis m=2 --block 10",
            'axis = ["n=1", "m=2"]',
        ),
        (HEAD + "axis = [\n n=1,\n m=2,\n]", "--axis n=1 --axis m=2", 'axis = ["n=1", "m=2"]'),
        (HEAD + "block = 64\nblock = 64", "--block 64", "line 5"),
        (HEAD + "; caf\xe9\nquick", "", "quick = true"),
        ("[tune]\n" + HEAD, "", "delete [tune]"),
        ("[tune]\n" + HEAD + "block = 2x2", "--block 2x2", "delete [tune]"),
    ],
)
def test_what_version_0_1_0_read_loads_with_a_correction(plan, config, options, advice):
    result = plan(config).expect(0)
    assert result.stdout == plan(None, options).stdout
    assert advice in result.stderr


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("\nblocks = 3", "line 5: unknown option 'blocks'"),
        ("[h100]\nblock = 64", "line 4: unknown table 'h100'"),
        ("axis.n = 4", "line 4: unknown table 'axis'"),
        ("block = 64\nblock = 96", "line 5: block is given twice"),
        ('axis = "n=1"\naxis = "n=2"', "line 5: axis n is given twice"),
        ('D = "W=1"\ndefine = "W=3"', "line 5: define W is given twice"),
        ("block = [32, 8]", "line 4: 'block' takes one value"),
        ("block = 2024-01-01", "line 4: 'block' takes text"),
        ('block = "64', "line 4"),
        ("axis = " + "[" * 5000, "line 4"),
    ],
    ids=range(10),
)
def test_a_mistake_is_refused_with_its_line(plan, lines, cause):
    assert cause in plan(HEAD + lines).expect(2).stderr


@pytest.mark.parametrize(
    ("lines", "given", "kept"),
    [
        ('where = "block.x <= 128"', "--where 'block.x >= 128'", ""),
        ('define = ["W=2", "V=1"]', "-D W=3", "-D V=1"),
        ('axis = ["block=32", "n=1"]', "--block 64", "--axis n=1"),
        ('flag = "--no-such-flag"\ninclude = "missing"', "--flag=--use_fast_math -I job", ""),
    ],
)
def test_the_command_line_overrides(plan, lines, given, kept):
    assert plan(HEAD + lines, given).expect(0).stdout == plan(None, f"{given} {kept}").stdout


def test_a_path_starts_where_it_was_written(plan, tmp_path):
    np.save(tmp_path / "job/x", np.ones(8))
    np.save(tmp_path / "x", np.ones(3))
    config = HEAD.replace("in[8]", "in[8]=x.npy")
    plan(config).expect(0)
    plan(config, "--args 3,in[3]=x.npy").expect(0)
    (tmp_path / "job/x.npy").replace(tmp_path / "x.npy")
    assert "There is no job/x.npy" in plan(config).expect(0).stdout
