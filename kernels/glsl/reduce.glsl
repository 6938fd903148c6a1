// Reductions over a workgroup, for subgroups of any size. Every invocation gets the result.

#extension GL_KHR_shader_subgroup_arithmetic : require

layout(constant_id = 0) const uint LANES = 64;
layout(local_size_x_id = 0) in;

shared float partials[LANES];

// The first barrier lets the last reduction's readers finish.
void share(float own) {
    barrier();
    if (subgroupElect()) {
        partials[gl_SubgroupID] = own;
    }
    barrier();
}

float workgroup_max(float own) {
    share(subgroupMax(own));
    float peak = partials[0];
    for (uint i = 1; i < gl_NumSubgroups; i++) {
        peak = max(peak, partials[i]);
    }
    return peak;
}

float workgroup_sum(float own) {
    share(subgroupAdd(own));
    float total = 0;
    for (uint i = 0; i < gl_NumSubgroups; i++) {
        total += partials[i];
    }
    return total;
}
