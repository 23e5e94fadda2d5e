"""Each way to get the library, used from outside the checkout."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import AS_THE_MAIN_BUILD, BUILD, DATA, NO_GPU, NVCC, ROOT, Program, strict_json


def call(*command, **options):
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def configure_example(name, folder, *options, obtain=None, within=ROOT / "examples"):
    source = shutil.copytree(within / name, folder / name)
    lists = source / "CMakeLists.txt"
    if obtain:
        lists.write_text(lists.read_text().replace("find_package(launchbench REQUIRED)", obtain))
    call("cmake", "-S", source, "-B", source / "build", "-DCMAKE_CUDA_STANDARD=17", *options)
    return source


def build_example(name, folder, *options, **settings):
    source = configure_example(name, folder, *options, **settings)
    call("cmake", "--build", source / "build", "--parallel", os.cpu_count())
    return Program(source / "build" / next(source.glob("*.cu")).stem, folder)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place and then moved, so that no path is baked in."""
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def examples(prefix):
    """The examples, and a program that uses every public name."""
    folders = dict.fromkeys(("library", "google", "session"), ROOT / "examples")
    folders["public_names"] = DATA

    def build(name):
        option = f"-DCMAKE_PREFIX_PATH={prefix}"
        return build_example(name, prefix.parent, option, within=folders[name])

    with ThreadPoolExecutor() as pool:
        return dict(zip(folders, pool.map(build, folders), strict=True))


def test_the_package_exposes_no_private_dependency_or_build_path(prefix):
    for file in [*prefix.glob("include/launchbench/*"), *prefix.glob("lib*/cmake/launchbench/*")]:
        assert not re.search(f"nlohmann|CLI11|CLI/|{re.escape(str(ROOT))}", file.read_text()), file


def test_examples_build_against_the_installed_package(examples):
    assert "mine/scale/n:1024/block:128/timer:kernel" in examples["library"]("list").stdout
    examples["library"].run(env=NO_GPU).expect(3)
    assert "cannot allocate on a GPU" in examples["google"](env=NO_GPU).stdout
    assert examples["session"](env=NO_GPU).expect(1).stdout


def test_every_public_name_works(examples):
    rows = examples["public_names"].run("--quick", "--filter", "names/host").expect(0).by("how")
    assert [row["outcome"] for row in rows.values()] == ["measured"] * 3 + ["skipped"]
    assert rows["once"]["twice_ns"] == "10"


@pytest.mark.parametrize(
    ("statement", "is_refused"),
    [
        ("cudaStream_t stream = make_stream(); (void)stream", True),
        ("auto stream = make_stream().get(); (void)stream", True),
        ("Stream own = make_stream(); instantiate(capture(own, {}))", False),
    ],
)
def test_a_handle_from_a_temporary_owner_does_not_compile(tmp_path, statement, is_refused):
    source = (
        f"#include <launchbench/cuda.hpp>\nusing namespace launchbench; void f() {{ {statement}; }}"
    )
    (tmp_path / "f.cpp").write_text(source)
    command = [NVCC, "-c", "-std=c++17", f"-I{ROOT}/include", "f.cpp"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode != 0) == is_refused, done.stderr
    assert ("deleted function" in done.stderr) == is_refused


@pytest.mark.gpu
def test_examples_measure(request):
    # As an argument, they would be built even where the test is skipped.
    examples = request.getfixturevalue("examples")
    rows = examples["library"].run("--quick").expect(0).rows
    assert [row["verified"] for row in rows] == ["true"] * 16
    assert {row["outcome"] for row in examples["public_names"].run("--quick").expect(0).rows} == {
        "measured",
        "skipped",
    }
    median, low, high = map(float, re.findall(r"\d+", examples["session"]().expect(0).stdout)[:3])
    assert 500 < low <= median <= high
    output = examples["google"]("--benchmark_format=json").expect(0).stdout
    small, large = strict_json(output)["benchmarks"]
    assert small["label"].startswith("timer:kernel")
    assert 300 < small["real_time"] < large["real_time"]
    # Rate counters are divided by this.
    assert large["cpu_time"] == pytest.approx(large["real_time"], rel=0.2)


@pytest.mark.slow
def test_add_subdirectory(tmp_path):
    obtain = f'add_subdirectory("{ROOT}" launchbench)'
    program = build_example("library", tmp_path, *AS_THE_MAIN_BUILD, obtain=obtain)
    assert len(program("list").stdout.split()) == 16


@pytest.mark.slow
def test_fetch_content_from_a_git_url(tmp_path):
    commit = call("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    obtain = f"""include(FetchContent)
        FetchContent_Declare(launchbench GIT_REPOSITORY {ROOT.as_uri()} GIT_TAG {commit})
        FetchContent_MakeAvailable(launchbench)"""
    source = configure_example("library", tmp_path, "-GUnix Makefiles", obtain=obtain)
    # The clone is built by add_subdirectory, as above. Doing that again would take minutes, so only
    # the example's own file is compiled against it.
    call("cmake", "--build", source / "build", "--target", "scale.cu.o")
    (dependencies,) = source.glob("build/CMakeFiles/*/scale.cu.o.d")
    assert "_deps/launchbench-src/include/launchbench/" in dependencies.read_text()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_packages_and_the_python_tools_do_the_main_job(tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    call("tar", "-xf", *tmp_path.glob("*.tar.gz"), cwd=tmp_path)
    call("dpkg", "-x", *tmp_path.glob("*.deb"), tmp_path / "deb")
    call("python3", "-m", "venv", tmp_path / "venv")
    pip, tool = (
        tmp_path / "venv/bin/pip",
        Program(tmp_path / "venv/bin/launchbench-report", tmp_path),
    )
    call(pip, "wheel", "--no-deps", f"git+{ROOT.as_uri()}", cwd=tmp_path)
    binaries = [
        *tmp_path.glob("launchbench-*/bin/launchbench"),
        tmp_path / "deb/usr/bin/launchbench",
    ]
    for binary, package in zip(
        binaries, [*tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}"], strict=True
    ):
        call(pip, "uninstall", "--yes", "launchbench-report")
        call(pip, "install", package)
        results = (
            Program(binary, tmp_path).run("--quick", "--filter", "^host|jit/compile").expect(0)
        )
        assert {row["outcome"] for row in results.rows} == {"measured"}
        tool(
            "plot", results.folder, "--out", results.folder / "report", env={"PYTHONPATH": ""}
        ).expect(0)
        assert (results.folder / "report/host-add.png").exists()
