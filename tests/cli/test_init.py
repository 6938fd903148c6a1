import pytest

SHADER = """\
struct Params { numel: u32 }
@group(0) @binding(0) var<storage, read_write> dst: array<f32>;
@group(0) @binding(1) var<storage, read> src: array<f32>;
@group(0) @binding(2) var<uniform> params: Params;
@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
  if (id.x < params.numel) { let v = src[id.x]; dst[id.x] = RESULT; }
}
"""


def test_a_source_as_people_save_it_becomes_a_passing_contract_with_workflows(repo):
    path = "my kernels/é: #1 [x].wgsl"
    repo.write(path, SHADER.replace("RESULT", "v * v").replace("\n", "\r\n").encode("utf-8-sig"))
    outcome = repo.run("init", path, "--op", "sqr", "--name", "square")

    assert outcome.code == 0, outcome.output
    assert "grid: [ceil(n / 128)]  # guess: " in repo.read("contracts/square.yml")
    assert "OWNER/kernel-ledger@COMMIT" in repo.read(".github/workflows/kernel-ledger.yml")
    assert "OWNER/kernel-ledger@COMMIT" in outcome.output
    checked = repo.check()
    assert (checked.verdict, checked.results["warnings"]) == ("pass", [])
    assert checked.record("square", "max_relative")["bound"] == 1e-6


def test_a_kernel_that_fails_only_under_stress_gets_the_usual_claims_and_exit_1(repo):
    repo.write("sigmoid.wgsl", SHADER.replace("RESULT", "exp(v) / (1 + exp(v))"))
    outcome = repo.run("init", "sigmoid.wgsl", "--op", "sigmoid")

    assert outcome.code == 1, outcome.output
    assert "✗ sigmoid: stress" in outcome.output
    assert "kernel-ledger explain sigmoid --case" in outcome.output
    assert "max_absolute: 1e-5  # the op's usual claim" in repo.read("contracts/sigmoid.yml")


@pytest.mark.nvcc
def test_with_no_device_the_draft_says_that_it_was_not_measured(repo):
    repo.write("k.cu", "__global__ void relu(const float* in, float* out, int n) { *out = *in; }")
    outcome = repo.run("init", "k.cu", "--op", "relu", env={"CUDA_VISIBLE_DEVICES": ""})

    assert outcome.code == 0, outcome.output
    assert "It was not measured" in outcome.output
    assert "args: {in: x, out: out, n: n}" in repo.read("contracts/relu.yml")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ("k.wgsl --op softmx", "did you mean 'softmax'?"),
        ("absent.wgsl --op exp", "absent.wgsl: there is no such file"),
        ("../outside.wgsl --op exp", "is outside the repository"),
        ("k.wgsl --op exp --name taken", "contracts/mine.yml: already has a kernel taken"),
        ("k.wgsl --op exp --name mine", "contracts/mine.yml: exists already"),
        ("k.wgsl --op exp --name ../up", "holds only a-z, 0-9 and _"),
        ("k.wgsl --op exp --device nosuch", "nosuch"),
    ],
)
def test_an_error_changes_nothing(repo, args, said):
    repo.write("k.wgsl", SHADER.replace("RESULT", "exp(v)"))
    repo.write("contracts/mine.yml", "version: 1\nkernels: {taken: {op: exp}}\n")
    repo.commit()
    outcome = repo.run("init", *args.split())

    assert (outcome.code, repo.git("status", "--porcelain")) == (2, "")
    assert said in outcome.output


def test_an_op_with_several_outputs_is_left_to_the_author(repo):
    repo.write("k.wgsl", SHADER.replace("RESULT", "v"))
    outcome = repo.run("init", "k.wgsl", "--op", "topk")
    assert outcome.code == 2 and "`kernel-ledger ops topk`" in outcome.output
