import re

import pytest
from programs import BUILD, ROOT, Program

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("uses CUPTI")]

SOURCE = (ROOT / "tests/gpu/session_test.cpp").read_text()


@pytest.mark.parametrize("name", re.findall(r"^TEST\(Session, (\w+)\)", SOURCE, re.MULTILINE))
def test_session(tmp_path, name):
    program = Program(BUILD / "bin/launchbench_session_tests", tmp_path)
    assert "PASSED  ] 1 test" in program(f"--gtest_filter=Session.{name}").expect(0).stdout
