// Follows a kernel's text, and is called after its entry point's body. Once an invocation's
// iterations are spent, lavapipe leaves every loop after one pass.

struct kernel_ledger_Probe { turns: u32, cut_short: u32 }

@group(0) @binding(kernel_ledger_binding)
var<storage, read_write> kernel_ledger_probe: kernel_ledger_Probe;

fn kernel_ledger_probe_loops() {
    // The count is 3. It comes from memory, so that no compiler can unroll the loop.
    let turns = kernel_ledger_probe.turns;
    var ones = 0u;
    for (var turn = 0u; turn < turns; turn++) {
        ones = 2u * ones + 1u;
    }
    if ones != 7u {
        kernel_ledger_probe.cut_short = 1u;
    }
}
