! Regions around a serial loop and a parallel one.
!
!   gfortran -O2 -fopenmp axpy.f90 $(pkg-config --cflags --libs tally)
!   TALLY_EVENTS=flops,instructions ./a.out
program axpy
  use tally
  implicit none
  integer, parameter :: n = 1000000
  real(8), allocatable :: x(:), y(:)
  integer :: i

  allocate(x(n), y(n))
  call tally_region_begin("fill")
  call random_number(x)
  y = 1
  call tally_region_end("fill")

  call tally_region_begin("axpy")
  !$omp parallel do
  do i = 1, n
    y(i) = y(i) + 2.5d0 * x(i)
  end do
  call tally_region_end("axpy")

  print '(a, f4.2)', "The mean is ", sum(y) / n
end program
