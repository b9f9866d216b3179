"""The step summary and the annotations of GitHub Actions."""


def test_github_gets_the_summary_and_annotations_without_a_flag(on_github):
    on_github.scores((5, 1, 5))
    on_github.configure("classes:\n  snare: {min_support: 5}")
    on_github.write("summary.md", "Earlier step")
    result = on_github.pytester.runpytest_inprocess("--shipgate")
    assert on_github.read("summary.md").startswith("Earlier step\n\n## shipgate: FAIL")
    (command,) = [line for line in result.outlines if line.startswith("::")]
    assert command.startswith(f"::error file={on_github.path.name}/shipgate.yaml,line=6,title=shipgate drums / snare::")
    assert "90%25 precision" in command
    assert "%0A  Best today" in command


def test_a_long_summary_is_cut_between_blocks(on_github):
    names = [f"class{index}" for index in range(30)]
    on_github.scores([1] * 30, names=names)
    on_github.write("summary.md", "x" * ((1 << 20) - 9000))
    result = on_github.run("--tb=no")
    added = on_github.read("summary.md").lstrip("x")
    assert len(added.encode()) <= 9000
    assert "each cannot hold 90% precision" in added
    assert ".\n\n**This summary is cut to fit.**" in added
    assert added.count("<details>") == added.count("</details>")
    assert sum(line.startswith("::error") for line in result.outlines) == 10
    assert "21 more fail" in result.text
