! Tensor contractions on Fortran arrays and sections of any rank, on the CPU. docs/fortran.md has the rules.
!
! An einsum string names each array's indices in Fortran's order, so "ik,kj->ij" is matmul. With `stat`, a failure sets
! it to a tw_status and `errmsg` to the cause, and leaves `e` as it was. Without it, a failure stops the program.
module tilewright
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: tw_einsum, tw_transpose

    integer, parameter :: bad_argument = 1 ! TW_ERROR_ARGUMENT

    interface
        integer(c_int) function run(spec, a, b, e, alpha, beta, cause, cause_length) bind(c, name="twf_run")
            import
            character(kind=c_char), intent(in) :: spec(*)
            type(*), intent(in) :: a(..)
            type(*), intent(in), optional :: b(..)
            type(*), intent(inout) :: e(..)
            complex(c_double_complex), intent(in) :: alpha, beta
            character(kind=c_char), intent(inout) :: cause(*)
            integer(c_size_t), value :: cause_length
        end function
    end interface

contains

    ! e = alpha * (the sum of a * b over the indices that e lacks) + beta * e. With no beta, or 0, e is not read.
    recursive subroutine tw_einsum(spec, a, b, e, alpha, beta, stat, errmsg)
        character(*), intent(in) :: spec
        type(*), intent(in) :: a(..), b(..)
        type(*), intent(inout) :: e(..)
        class(*), intent(in), optional :: alpha, beta
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(c_double_complex) :: factors(2)
        character(1024) :: cause
        integer :: status

        status = 0
        call read_factor("alpha", alpha, 1, factors(1), status, cause)
        call read_factor("beta", beta, 0, factors(2), status, cause)
        if (status == 0) status = run(spec // c_null_char, a, b, e, factors(1), factors(2), cause, len(cause, c_size_t))
        call report("tw_einsum", spec, status, cause, stat, errmsg)
    end subroutine

    ! e = alpha * a, with the indices permuted.
    recursive subroutine tw_transpose(spec, a, e, alpha, stat, errmsg)
        character(*), intent(in) :: spec
        type(*), intent(in) :: a(..)
        type(*), intent(inout) :: e(..)
        class(*), intent(in), optional :: alpha
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        complex(c_double_complex), parameter :: zero = 0
        complex(c_double_complex) :: factor
        character(1024) :: cause
        integer :: status

        status = 0
        call read_factor("alpha", alpha, 1, factor, status, cause)
        if (status == 0) status = run(spec // c_null_char, a, e=e, alpha=factor, beta=zero, cause=cause, &
                                      cause_length=len(cause, c_size_t))
        call report("tw_transpose", spec, status, cause, stat, errmsg)
    end subroutine

    pure subroutine read_factor(name, given, default, factor, status, cause)
        character(*), intent(in) :: name
        class(*), intent(in), optional :: given
        integer, intent(in) :: default
        complex(c_double_complex), intent(out) :: factor
        integer, intent(inout) :: status
        character(*), intent(inout) :: cause

        factor = default
        if (.not. present(given)) return
        select type (given)
        type is (integer(c_int32_t)); factor = given
        type is (integer(c_int64_t)); factor = real(given, c_double)
        type is (real(c_float)); factor = given
        type is (real(c_double)); factor = given
        type is (complex(c_float_complex)); factor = given
        type is (complex(c_double_complex)); factor = given
        class default
            status = bad_argument
            cause = name // " must be an integer, a real or a complex number, of 32 or 64 bits"
        end select
    end subroutine

    pure subroutine report(routine, spec, status, cause, stat, errmsg)
        character(*), intent(in) :: routine, spec, cause
        integer, intent(in) :: status
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg

        if (present(stat)) stat = status
        if (status == 0) return
        if (.not. present(stat)) error stop routine // '("' // trim(spec) // '"): ' // trim(cause)
        if (present(errmsg)) errmsg = cause
    end subroutine

end module
