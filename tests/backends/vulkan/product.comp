#version 450
// A matrix times itself. Debian 12's glslc is too old for it, so it is kept compiled too:
// glslc --target-env=vulkan1.2 product.comp -o product.spv
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint LANES = 8;
layout(constant_id = 1) const uint SIDE = 8;
layout(binding = 0) readonly buffer X { float16_t x[]; };
layout(binding = 1) writeonly buffer Out { float result[]; };

void main() {
    coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseA> a;
    coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseB> b;
    coopMatLoad(a, x, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, x, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
    const coopmat<float, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator> zero =
        coopmat<float, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseAccumulator>(0);
    coopMatStore(coopMatMulAdd(a, b, zero), result, 0, SIDE, gl_CooperativeMatrixLayoutRowMajor);
}
