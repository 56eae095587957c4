! Each check is named by the program's argument. The numbers are small integers, so every result is exact.
program checks
    use, intrinsic :: iso_fortran_env
    use, intrinsic :: ieee_arithmetic
    use tilewright
    implicit none
    character(40) :: name
    real(real64) :: a(7, 9), b(9, 5), e(7, 5)
    character(200) :: cause
    integer :: stat

    a = reshape(numbers(size(a)), shape(a))
    b = reshape(numbers(size(b)) + 1, shape(b))
    e = ieee_value(1d0, ieee_quiet_nan)
    call get_command_argument(1, name)
    select case (name)
    case ("index_order"); call index_order
    case ("sections"); call sections
    case ("components"); call components
    case ("factors"); call factors
    case ("types"); call types
    case ("ranks"); call ranks
    case ("empty_arrays"); call empty_arrays
    case ("transposes"); call transposes
    case ("threads"); call threads
    case ("refusals"); call refusals(a)
    case default; call tw_einsum("ik,kj->ij", a, a, e)
    end select
    print "(a)", "passed"

contains

    function numbers(count)
        integer, intent(in) :: count
        integer :: numbers(count), i
        numbers = [(modulo(i * i + 3 * i, 11) - 5, i = 1, count)]
    end function

    subroutine require(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop what
    end subroutine

    subroutine index_order
        real(real64) :: t(3, 4, 2, 5), v(5, 6, 4), r(6, 3, 2), wanted(6, 3, 2)
        character(30) :: padded = "ik, kj -> ij"
        integer :: i, j, k
        call tw_einsum(padded, a, b, e)
        call require(all(e == matmul(a, b)), "matmul")
        t = reshape(numbers(size(t)), shape(t))
        v = reshape(numbers(size(v)), shape(v))
        do concurrent(k = 1:6, i = 1:3, j = 1:2)
            wanted(k, i, j) = sum(t(i, :, j, :) * transpose(v(:, k, :)))
        end do
        call tw_einsum("iajb,bka->kij", t, v, r)
        call require(all(r == wanted), "four indices")
    end subroutine

    subroutine sections
        real(real64) :: wanted(7, 5)
        real(real64), allocatable :: shifted(:, :)
        e = -1
        wanted = e
        wanted(7:1:-2, 2:4) = matmul(a(2:5, 9:1:-4), b(1:5:2, 5:3:-1))
        call tw_einsum("ik,kj->ij", a(2:5, 9:1:-4), b(1:5:2, 5:3:-1), e(7:1:-2, 2:4))
        call require(all(e == wanted), "strides")
        allocate (shifted(-3:3, 0:8), source=a)
        call tw_einsum("ik,k->i", shifted, a(3, :), e(:, 1))
        call require(all(e(:, 1) == matmul(a, a(3, :))), "lower bounds and a row")
        call tw_einsum("ik,kj->ij", 2 * a(:, [1, 4]), transpose(a(1:5, 1:2)), e)
        call require(all(e == matmul(2 * a(:, [1, 4]), transpose(a(1:5, 1:2)))), "expressions")
        wanted = e
        wanted(5:6, :) = matmul(a(1:2, 1:3), e(1:3, :))
        call tw_einsum("ik,kj->ij", a(1:2, 1:3), e(1:3, :), e(5:6, :))
        call require(all(e == wanted), "two sections of one array")
    end subroutine

    subroutine components
        type :: atom
            real(real64) :: charge, mass, spin
        end type
        type(atom), target :: atoms(9), results(7)
        real(real64), pointer :: masses(:)
        atoms%charge = 100
        atoms%mass = b(:, 1)
        results = atom(-1, -1, -1)
        call tw_einsum("ik,k->i", a, atoms%mass, results%spin)
        call require(all(results%spin == matmul(a, b(:, 1))) .and. all(results%mass == -1), "components")
        masses => atoms%mass
        call tw_einsum("ik,k->i", a, masses, e(:, 1))
        call require(all(e(:, 1) == matmul(a, b(:, 1))), "a pointer to an input's component")
        masses => results%mass
        call tw_einsum("ik,k->i", a, b(:, 2), masses)
        call require(all(results%mass == matmul(a, b(:, 2))) .and. all(results%charge == -1), "and to a result's")
    end subroutine

    subroutine factors
        call tw_einsum("ik,kj->ij", a, b, e, alpha=2, beta=0d0)
        call require(all(e == 2 * matmul(a, b)), "beta = 0 reads nothing")
        call tw_einsum("ik,kj->ij", a, b, e, beta=1_int64)
        call require(all(e == 3 * matmul(a, b)), "accumulation")
        call tw_einsum("ik,kj->ij", a, b, e, alpha=-0.5, beta=2d0)
        call require(all(e == 5.5d0 * matmul(a, b)), "both")
    end subroutine

    subroutine types
        real(real32) :: single(7, 5)
        complex(real32) :: c(7, 5)
        complex(real64) :: z(7, 5), za(7, 9)
        integer(int32) :: whole(7, 5)
        integer(int64) :: long(7, 5)
        call tw_einsum("ik,kj->ij", real(a, real32), real(b, real32), single)
        call require(all(single == matmul(a, b)), "real32")
        za = cmplx(a, 1 - a, real64)
        call tw_einsum("ik,kj->ij", za, b, z, alpha=(0d0, 2d0))
        call require(all(z == (0d0, 2d0) * matmul(za, b)), "complex times real")
        call tw_einsum("ik,kj->ij", cmplx(za, kind=real32), cmplx(b, b, real32), c, alpha=(1.0, 1.0))
        call require(all(c == (0d0, 2d0) * matmul(za, b)), "complex32")
        call tw_einsum("ik,kj->ij", int(a, int8), int(b, int32), whole)
        call require(all(whole == matmul(a, b)), "int8 and int32")
        call tw_einsum("ik,kj->ij", int(a, int64) * 2_int64**40, int(b, int64), long)
        call require(all(long == int(matmul(a, b), int64) * 2_int64**40), "int64")
    end subroutine

    subroutine ranks
        real(real64) :: scalar, many(2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 2)
        integer :: i
        call tw_einsum("ii,->", a(:, 1:7), 1d0, scalar)
        call require(scalar == sum([(a(i, i), i = 1, 7)]), "a trace")
        many = reshape(numbers(size(many)), shape(many))
        call tw_einsum("abcdefghijklmno,abcdefghijklmno->", many, many, scalar)
        call require(scalar == sum(many**2), "rank 15")
    end subroutine

    subroutine empty_arrays
        real(real64), allocatable :: none(:, :)
        integer :: last
        do last = 0, 2, 2
            e = 1
            call tw_einsum("ik,kj->ij", a(:, 3:last), b(3:last, :), e)
            call require(all(e == 0), "an empty sum")
            allocate (none(7, 3:last))
            e = 1
            call tw_einsum("ik,kj->ij", none, b(3:last, :), e)
            call require(all(e == 0), "an empty sum over an allocated array")
            call tw_einsum("ik,kj->ij", a, b(:, 3:last), none)
            deallocate (none)
        end do
    end subroutine

    subroutine transposes
        real(real64) :: t(3, 4, 5), turned(5, 3, 4)
        t = reshape(numbers(size(t)), shape(t))
        call tw_transpose("ijk->kij", t, turned)
        call require(all(turned == reshape(t, shape(turned), order=[2, 3, 1])), "a permutation")
        call tw_transpose("ji->ij", b(7:1:-1, :), e(:, :), stat=stat)
        call require(stat /= 0, "lengths that differ")
        call tw_transpose("ji->ij", a(5:1:-1, 1:7), e, alpha=3)
        call require(all(e == 3 * transpose(a(5:1:-1, 1:7))), "a scaled section")
    end subroutine

    subroutine threads
        integer :: j, round
        !$omp parallel do num_threads(4) private(round)
        do j = 1, 5
            do round = 0, 99
                call tw_einsum("ik,k->i", a, b(:, j), e(:, j), alpha=j, beta=min(round, 1))
            end do
        end do
        call require(all(e == 100 * matmul(a, b) * spread([1, 2, 3, 4, 5], 1, 7)), "threads")
    end subroutine

    subroutine refused(words)
        character(*), intent(in) :: words
        call require(stat /= 0 .and. index(cause, words) > 0, words // " is not in: " // cause)
        call require(all(e == 4) .and. index(cause, achar(0)) == 0, "the result is untouched")
    end subroutine

    subroutine refusals(assumed)
        real(real64), intent(in) :: assumed(7, *)
        e = 4
        call tw_einsum("ik,kj->ij", a, b(1:8, :), e, stat=stat, errmsg=cause); call refused("8")
        call tw_einsum("ikl,kj->ij", a, b, e, stat=stat, errmsg=cause); call refused("A has 2 modes, but 3")
        call tw_einsum("ik,kj", a, b, e, stat=stat, errmsg=cause); call refused("lacks '->'")
        call tw_einsum("ik,kj->ij", a, b > 0, e, stat=stat, errmsg=cause); call refused("B must be real")
        call tw_einsum("ik,kj->ij", real(a, real128), b, e, stat=stat, errmsg=cause); call refused("A must be real")
        call tw_einsum("ik,kj->ij", a, b, e, beta="1", stat=stat, errmsg=cause); call refused("beta must be")
        call tw_einsum("ik,kj->ij", a, b, e, alpha=(1, 1), stat=stat, errmsg=cause); call refused("alpha")
        call tw_einsum("ik,kj->ij", assumed, b, e, stat=stat, errmsg=cause); call refused("A has an assumed size")
        call tw_einsum("ik,kj->ij", a(:, 1:7), e, e, stat=stat, errmsg=cause); call refused("overlap")
        cause = "as it was"
        call tw_einsum("ik,kj->ij", assumed(:, 1:9), b, e, stat=stat, errmsg=cause)
        call require(stat == 0 .and. cause == "as it was", "success")
    end subroutine

end program
