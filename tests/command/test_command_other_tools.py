"""Other tools' lists of GEMMs as workloads. The lines are model-written, in the forms that those tools use."""

import numpy as np
import pytest

import tilewright as tw

BENCH = "hipblaslt-bench -m 24 -n 8 -k 16"
SCALED = "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e5m2_BFloat16_TN,tn_24_8_16_ld_16_16_24"
NN, TN = "km,nk->nm m=24 n=8 k=16", "mk,nk->nm m=24 n=8 k=16"
ROWS = "d0=m d0.dtype=f32 d1=n d1.dtype=f32"
SCALARS = "d0= d0.dtype=f32 d1= d1.dtype=f32"
EXPERTS = "token,model_dim,inter_dim,expert,topk,dtype,q_dtype_w,q_type,use_g1u1\n"

TRANSLATIONS = {
    "Validator,PT_VERSION,2.9.0\nGemmTunableOp_Half_TN,tn_24_8_16_ld_16_16_24,Gemm_Rocblas_7,0.01": f"{TN} dtype=f16",
    "GemmTunableOp_float_NT,nt_24_8_16": "km,kn->nm m=24 n=8 k=16",
    "GemmTunableOp_tf32_NN,nn_24_8_16_ld_32_20_40": f"{NN} compute=tf32 a.strides=32,1 b.strides=20,1 e.strides=40,1",
    "GemmTunableOp_bfx9_NN,nn_24_8_16_ld_24_16_24_compute_bf16x9_r": NN,
    "GemmTunableOp_c10::complex<float>_TN,cn_24_8_16_ld_16_16_24": f"{TN} dtype=c64 a.conj=1",
    "GemmStridedBatchedTunableOp_double_TT,tt_24_8_16_B_3_ld_20_8_24": (
        "bmk,bkn->bnm b=3 m=24 n=8 k=16 dtype=f64 a.strides=480,20,1"
    ),
    "GemmAndBiasTunableOp_BFloat16_TN,tn_24_8_16_ld_16_16_24": f"{TN} dtype=bf16 d0=m epilogue=add",
    "GemmAndBiasTunableOp_Half_TN,tn_24_8_16_ld_16_16_24_act_GELU_bias_None": f"{TN} dtype=f16 epilogue=fast_gelu",
    f"{SCALED}_rw_1_bias_Half": (
        f"{TN} dtype=e5m2 b.dtype=e4m3 e.dtype=bf16 {ROWS} d2=m d2.dtype=f16 epilogue=multiply_multiply_add"
    ),
    f"{SCALED}_a_Float8_e4m3fn_b_Float8_e4m3fn_c_Half_as_Float_bs_Float_ast_0_bst_0_dscale_0_fast_1_bias_None": (
        f"{TN} dtype=e4m3 e.dtype=f16 {SCALARS} epilogue=multiply_multiply"
    ),
    "M,N,K\n8, 24, 16": "mk,nk->mn m=8 n=24 k=16 dtype=bf16",
    "B,M,N,K\n3,8,24,16": "bmk,bnk->bmn b=3 m=8 n=24 k=16 dtype=bf16",
    "M,N,K,q_dtype_w\n8,24,16,torch.float8_e4m3fnuz": (
        f"mk,nk->mn m=8 n=24 k=16 dtype=e4m3fnuz e.dtype=bf16 {ROWS} epilogue=multiply_multiply"
    ),
    "cu_num,K,N,M,bias,dtype,outdtype,scaleAB,us\n304,16,24,8,True,torch.float16,torch.float32,False,2.5": (
        "mk,nk->mn m=8 n=24 k=16 dtype=f16 e.dtype=f32 d0=n epilogue=add"
    ),
    '\ufeff"m";"n";"k";"us";\r\n;;;;\r\n"8";24.0; 16 ;2,5;\r\n': "mk,nk->mn m=8 n=24 k=16 dtype=bf16",
    "hipblaslt-bench -r f32_r": "km,nk->nm m=128 n=128 k=128",
    f"  12 /opt/rocm/bin/{BENCH} --alpha 1.000000 --beta 0.000000 --stride_a 0 --solution_index -1 -v | tee log": (
        f"{NN} dtype=f16"
    ),
    f"{BENCH} \\\r\n  --transA=T -r f32_r \\\n  --compute_type xf32_r --alpha -2 # why": (
        f"{TN} compute=tf32 epilogue=scale"
    ),
    f"{BENCH} --beta 0.5 --ldc 32 --bias_vector --bias_type f32_r --activation_type relu": (
        f"{NN} dtype=f16 d0=nm d0.strides=32,1 d1=m d1.dtype=f32 epilogue=bilinear_add_relu"
    ),
    f"{BENCH} --beta 1 --c_equal_d --batch_count 2 --stride_a 0 --stride_b 512 --any_stride": (
        "bkm,bnk->bnm b=2 m=24 n=8 k=16 dtype=f16 a.strides=0,24,1 b.strides=512,16,1 d0=bnm d0.alias=e "
        "epilogue=bilinear"
    ),
    f"{BENCH} --a_type f8_fnuz_r --b_type bf8_fnuz_r --scaleA 2 --scaleB 2 --beta 1": (
        f"{NN} dtype=e4m3fnuz b.dtype=e5m2fnuz e.dtype=f16 {ROWS} d2=nm epilogue=multiply_multiply_add"
    ),
    f"{BENCH} --scaleA --scaleB s": f"{NN} dtype=f16 {SCALARS} epilogue=multiply_multiply",
    f"contraction {TN} # from {BENCH} --gradient": TN,
}

REFUSALS = {
    "GemmTunableOp_Half_TN,tn_*_8_16_ld_16_16_*": "m is '*'",
    "GemmTunableOp_Half_TN,tn_24_8_16_ld_16": "ldb is ''",
    "GemmTunableOp_Half_TN": "the second cell",
    "GroupedGemmTunableOp_Half_TN,tn_24_8_16": "nothing like GroupedGemmTunableOp",
    f"{SCALED}_ast_3_bst_3": "no block scales",
    f"{SCALED}_rw_0_bias_None_swz_1_1": "'swz_1'",
    f"{BENCH} --scaleA 3": "block scales",
    f"{BENCH} --grouped_gemm -m 4 8": "--grouped_gemm",
    f"{BENCH} --activation_type clamp": "'clamp'",
    f"{BENCH} -m $M": "-m is '$M'",
    f"{BENCH} --transB X": "'X' is not N, T or C",
    f"{BENCH} -m {10**17} --lda {10**17} -k {10**17} --batch_count 2": "overflows",
    "8,1.000,16,half": "N is '1.000'",
    "8,1,280,16,half": "more cells than the header's 4",
    "8,24,,half": "K is ''",
    "8,24,16,torch.float4_e2m1fn_x2": "not one of Tilewright's types",
}


@pytest.fixture
def read(tmp_path):
    def problems(text, dtype=None):
        (tmp_path / "shapes").write_bytes(text.encode())
        return [str(tw.Problem(line)) for line in tw.read_workload(tmp_path / "shapes", dtype)]

    return problems


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("text", "problem"), TRANSLATIONS.items(), ids=range(len(TRANSLATIONS)))
def test_a_line_becomes_its_problem(read, text, problem):
    assert read(text) == [str(tw.Problem(f"contraction {problem}"))]


@pytest.mark.parametrize(("line", "cause"), REFUSALS.items(), ids=range(len(REFUSALS)))
def test_a_line_that_cannot_run_is_reported_and_the_rest_go_on(read, line, cause):
    with pytest.warns(UserWarning, match="shapes:5: ") as warnings:
        problems = read(f"{BENCH} \\\n -v\nM,N,K,dtype\n\n{line}\n1,2,3,half\n")
    assert len(problems) == 2
    assert [cause in str(warning.message) for warning in warnings] == [True]


@pytest.mark.parametrize(("trans_a", "trans_b"), ["NN", "NT", "TN", "TT"])
def test_the_matrices_lie_as_the_column_major_blas_has_them(read, trans_a, trans_b):
    (problem,) = read(f"hipblaslt-bench -m 3 -n 4 -k 5 -r f64_r --transA {trans_a} --transB {trans_b}")
    a, b = np.arange(15.0).reshape(3, 5), np.arange(20.0).reshape(5, 4) ** 2
    stored_a, stored_b = (np.asfortranarray(x.T if t == "T" else x) for x, t in ((a, trans_a), (b, trans_b)))
    assert tw.reference(problem, stored_a.T, stored_b.T).tobytes() == (a @ b).tobytes(order="F")


def test_a_file_with_no_types_takes_the_given_one_and_repeats_count_once(read):
    wanted = f"contraction mk,nk->mn m=8 n=24 k=16 dtype=i8 e.dtype=bf16 {ROWS} epilogue=multiply_multiply"
    assert read("M,N,K\n8,24,16\nK,N,M\n16,24,8\n", "i8") == [str(tw.Problem(wanted))]


def test_a_tuned_line_serves_the_row_major_problem_that_it_came_from(tilewright, tmp_path):
    (tmp_path / "untuned.csv").write_text("GemmAndBiasTunableOp_float_TN,tn_24_8_16_ld_16_16_24\n")
    assert [row["status"] for row in tilewright.tune(tmp_path / "untuned.csv", "--device=cpu")] == ["tuned"]
    linear = "contraction mk,nk->mn m=8 n=24 k=16 d0=n epilogue=add"
    assert [row["status"] for row in tilewright.tune(linear, "--device=cpu")] == ["cached"]


def test_a_layer_of_experts_is_two_grouped_products(read):
    rows = "4,64,24,8,2,torch.float16,torch.float16,QuantType.No,0\n3,64,24,8,2,half,torch.int8,QuantType.per_Token,1"
    plain, scaled = "m=8 dtype=f16", f"m=6 dtype=i8 e.dtype=f16 {ROWS.replace('=n', '=gn')} epilogue=multiply_multiply"
    wanted = (f"n=24 k=64 {plain}", f"n=64 k=24 {plain}", f"n=48 k=64 {scaled}", f"n=64 k=24 {scaled}")
    assert read(EXPERTS + rows) == [str(tw.Problem(f"contraction mk,gnk->mn g=8 offsets=g {each}")) for each in wanted]


def test_profile_fails_only_if_no_line_can_run(tilewright, tmp_path):
    (file := tmp_path / "moe.csv").write_text(f"{EXPERTS}4,64,32,8,2,half,fp8,QuantType.per_1x128,1\n")
    assert "moe.csv:2: q_type is 'QuantType.per_1x128'" in tilewright("profile", file, status=1).stderr
    file.write_text(file.read_text() + BENCH)
    assert {row["verified"] for row in tilewright.json("profile", file, "--device=cpu", "--quick")} >= {True}
