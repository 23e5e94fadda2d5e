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
        ("cooperative = false", ""),
        ("cooperative = true", "--cooperative"),
        ('block = """\n32,\\\n   64"""', "--block 32,64"),
        ("block = '\\u0036'\nwhere = []".replace("'", '"'), "--block 6"),
        ('axis = [\n "n=1,2", # ]\n "m=3",\n]', "--axis n=1,2 --axis m=3"),
    ],
)
def test_toml(plan, lines, options):
    result = plan(HEAD + lines).expect(0)
    assert (result.stdout, result.stderr) == (plan(None, options).stdout, "")


def test_a_table_around_the_options_is_refused(plan):
    assert "line 1: unknown table 'tune'" in plan("[tune]\n" + HEAD).expect(2).stderr


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("\nblocks = 3", "line 5: unknown option 'blocks'"),
        ("[h100]\nblock = 64", "line 4: unknown table 'h100'"),
        ("axis.n = 4", "line 4: unknown table 'axis'"),
        ("block = 32x8", "line 4: this is not TOML"),
        ("axis = [\n n=1,\n]", "line 5: this is not TOML"),
        ("; a comment", "line 4: this is not TOML"),
        ("quick\n", "line 4: this is not TOML"),
        ("block = 64\nblock = 64", "line 5: this is not TOML"),
        ('axis = ["n=1", "n=2"]', "line 4: axis n is given twice"),
        ('D = "W=1"\ndefine = "V=3"', "line 5: 'define' is the same option as 'D' on line 4"),
        ("block = [32, 8]", "line 4: 'block' takes one value"),
        ("block = 2024-01-01", "line 4: 'block' takes text"),
        ('block = "64', "line 4"),
        ("\nrtol = -1", "line 5: --rtol: takes a number"),
        ('search = "some"', "line 4: --search"),
        ('why = "perhaps"', "line 4: "),
        ("axis = " + "[" * 5000, "line 4"),
    ],
    ids=range(17),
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
    assert "job/x.npy" in plan(config).expect(2).stderr
    (tmp_path / "x.npy").replace(tmp_path / "job/x.npy")
    assert "x.npy" in plan(config, "--args 8,in[8]=x.npy").expect(2).stderr
