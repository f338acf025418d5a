from conftest import Programs

IN_A_KERNEL = """
    import subprocess, sys
    from jupyter_client import kernelspec, manager

    add = [sys.executable, "-m", "treadle.jupyter", "--threads"]
    refused = subprocess.run([*add, "many"], capture_output=True, text=True)
    assert refused.returncode == 125 and "--threads" in refused.stderr
    assert not os.path.exists("jupyter/kernels")
    subprocess.run([*add, "3"], check=True)

    (name,) = [name for name in kernelspec.find_kernel_specs() if name.startswith("treadle-")]
    kernel, client = manager.start_new_kernel(kernel_name=name, startup_timeout=200)
    try:
        client.execute_interactive("import probes; print(probes.region())")
        client.execute_interactive("import treadle; treadle.activate(summary=True)")
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    """


def test_one_step_puts_a_kernel_on_treadle(programs: Programs) -> None:
    folders = {f"JUPYTER_{name}_DIR": f"{programs.folder}/jupyter" for name in ("DATA", "CONFIG")}
    finished = programs.run(IN_A_KERNEL, IPYTHONDIR=str(programs.folder), **folders)
    assert "Python on Treadle" in finished.stdout and "(3, True)" in finished.stdout
    assert "no cell shows" in finished.stderr
