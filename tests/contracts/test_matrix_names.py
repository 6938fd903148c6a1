from kernel_ledger.contracts.reading import read_contracts
from kernel_ledger.core.tree import DiskTree
from tests.repository import Repository


def test_a_matrix_of_macros_gives_lower_case_names_and_leaves_the_macros_alone(tmp_path):
    repository = Repository(tmp_path)
    repository.write("k.wgsl", "")
    repository.write(
        "contracts/k.yml",
        """
        version: 1
        kernels:
          neg_${PATH}:
            matrix: {PATH: [WIDE, NARROW]}
            op: neg
            source: k.wgsl
            defines: {"USE_${PATH}": 1}
            args: [x, out]
            grid: [n]
            claims: {max_absolute: 0}
        """,
    )
    kernels = read_contracts(DiskTree(tmp_path)).kernels
    defines = {name: list(contract.steps[0].defines) for name, contract in kernels.items()}
    assert defines == {"neg_wide": ["USE_WIDE"], "neg_narrow": ["USE_NARROW"]}
