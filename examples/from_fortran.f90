! E(m,n) = sum over k of A(m,k) * B(k,n), through iso_c_binding.
! In the text form the last mode is contiguous, so each Fortran array's modes are written in reverse.
program from_fortran
    use, intrinsic :: iso_c_binding
    implicit none

    type, bind(c) :: tw_run_args
        integer(c_size_t) :: struct_size = 0
        type(c_ptr) :: a = c_null_ptr, b = c_null_ptr, d(4) = c_null_ptr, e = c_null_ptr
        type(c_ptr) :: workspace = c_null_ptr
        integer(c_size_t) :: workspace_size = 0
        type(c_ptr) :: stream = c_null_ptr
        type(c_ptr) :: alpha = c_null_ptr, beta = c_null_ptr, a_scale = c_null_ptr, b_scale = c_null_ptr
        type(c_ptr) :: scalars = c_null_ptr
        integer(c_size_t) :: scalar_count = 0
        type(c_ptr) :: length = c_null_ptr
    end type

    interface
        integer(c_int) function tw_device_open(id, device) bind(c)
            import
            character(kind=c_char), intent(in) :: id(*)
            type(c_ptr), intent(out) :: device
        end function
        integer(c_int) function tw_problem_parse(text, problem) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
            type(c_ptr), intent(out) :: problem
        end function
        integer(c_int) function tw_plan_create(device, problem, options, plan) bind(c)
            import
            type(c_ptr), value :: device, problem, options
            type(c_ptr), intent(out) :: plan
        end function
        integer(c_int) function tw_plan_run(plan, args) bind(c)
            import
            type(c_ptr), value :: plan
            type(tw_run_args), intent(in) :: args
        end function
        subroutine tw_plan_destroy(plan) bind(c)
            import
            type(c_ptr), value :: plan
        end subroutine
        subroutine tw_problem_destroy(problem) bind(c)
            import
            type(c_ptr), value :: problem
        end subroutine
        subroutine tw_device_close(device) bind(c)
            import
            type(c_ptr), value :: device
        end subroutine
        type(c_ptr) function tw_last_error() bind(c)
            import
        end function
        integer(c_int) function puts(text) bind(c)
            import
            type(c_ptr), value :: text
        end function
    end interface

    real(c_double), target :: a(30, 50), b(50, 20), e(30, 20)
    type(c_ptr) :: cpu, problem, plan
    type(tw_run_args) :: args

    call random_number(a)
    call random_number(b)
    call require(tw_device_open("cpu" // c_null_char, cpu))
    call require(tw_problem_parse("contraction km,nk->nm m=30 n=20 k=50 dtype=f64" // c_null_char, problem))
    call require(tw_plan_create(cpu, problem, c_null_ptr, plan))

    args = tw_run_args(struct_size=c_sizeof(args), a=c_loc(a), b=c_loc(b), e=c_loc(e))
    call require(tw_plan_run(plan, args))
    if (.not. all(abs(e - matmul(a, b)) < 1d-12)) error stop "the result differs from matmul's"
    print *, "the result agrees with matmul"

    call tw_plan_destroy(plan)
    call tw_problem_destroy(problem)
    call tw_device_close(cpu)

contains

    subroutine require(status)
        integer(c_int), intent(in) :: status
        integer(c_int) :: written
        if (status == 0) return
        written = puts(tw_last_error())
        error stop 1
    end subroutine

end program
