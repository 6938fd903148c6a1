// Follows a kernel's text, and is called after its entry point's body. Once an invocation's
// iterations are spent, lavapipe leaves every loop after one pass.

struct kernel_ledger_Probe { turns: u32, power: u32, cut_short: u32 }

@group(0) @binding(kernel_ledger_binding)
var<storage, read_write> kernel_ledger_probe: kernel_ledger_Probe;

fn kernel_ledger_probe_loops() {
    if kernel_ledger_probe.cut_short != 0u {
        return;
    }
    // The count comes from memory, so that no compiler can unroll the loop.
    let turns = kernel_ledger_probe.turns;
    var power = 1u;
    for (var turn = 0u; turn < turns; turn++) {
        power *= 3u;
    }
    if power != kernel_ledger_probe.power {
        kernel_ledger_probe.cut_short = 1u;
    }
}
