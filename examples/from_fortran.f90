! A coupled-cluster term on sections of one array of integrals, with the indices in Fortran's order:
!     r(i,j,a,b) = g(i,j,a,b) + 0.5 * sum over c and d of t(i,j,c,d) * g(c,d,a,b)
! where i and j are occupied orbitals, and the others virtual ones.
program from_fortran
    use, intrinsic :: iso_fortran_env, only: real64
    use tilewright, only: tw_einsum
    implicit none

    integer, parameter :: o = 4, v = 11
    real(real64), allocatable :: g(:, :, :, :), t(:, :, :, :), r(:, :, :, :)
    real(real64) :: wanted
    integer :: i, j, a, b

    allocate (g(o + v, o + v, o + v, o + v), t(o, o, v, v))
    call random_number(g)
    call random_number(t)

    r = g(:o, :o, o + 1:, o + 1:)
    call tw_einsum("ijcd,cdab->ijab", t, g(o + 1:, o + 1:, o + 1:, o + 1:), r, alpha=0.5_real64, beta=1)

    do concurrent(i = 1:o, j = 1:o, a = 1:v, b = 1:v)
        wanted = g(i, j, o + a, o + b) + sum(t(i, j, :, :) * g(o + 1:, o + 1:, o + a, o + b)) / 2
        if (.not. abs(r(i, j, a, b) - wanted) <= 2 * v * v * epsilon(wanted) * wanted) error stop "the result is wrong"
    end do
    print *, "the result agrees with the loops"
    deallocate (g, t, r)
end program
