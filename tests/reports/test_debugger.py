"""A replay under gdb, as the manual shows it."""


def test_a_breakpoint_in_the_kernel_is_hit(run, tmp_path):
    run("check", "sum.cpp", "--ranks=3", "-DNO_BARRIER", "--save-replay=hang.json", code=1)
    lines = (tmp_path / "sum.cpp").read_text().splitlines()
    line = lines.index("    hccl.Finalize();") + 1
    commands = ["set breakpoint pending on", f"break sum.cpp:{line}", "run", "print tiling.launchesLeft + 42"]
    gdb = ["gdb", "-batch", "-nx", *(f"--eval-command={command}" for command in commands), "--args"]
    assert "$1 = 42" in run("check", "sum.cpp", "--replay=hang.json", code=0, under=gdb)
