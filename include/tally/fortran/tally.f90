! Regions for Fortran: mark parts of a program by name, and get their counts when it exits.
!
! The module only declares routines of libtally, so it adds nothing to link. tally.mod beside this
! file is gfortran's; with another compiler, compile this file first. Trailing blanks are no part of
! a name. Whatever goes wrong is stated in the results.
module tally
  implicit none
  private
  public :: tally_region_begin, tally_region_end, tally_region_report

  interface
    subroutine tally_region_begin(name)
      character(len=*), intent(in) :: name
    end subroutine

    ! In the thread that began it.
    subroutine tally_region_end(name)
      character(len=*), intent(in) :: name
    end subroutine

    ! Writes the calls that have ended so far to a JSON file, and goes on counting. A blank path
    ! reports to the same place as at exit. The status is 0, or negative after a failure.
    subroutine tally_region_report(path, status)
      character(len=*), intent(in) :: path
      integer, intent(out) :: status
    end subroutine
  end interface
end module
