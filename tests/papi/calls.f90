! One call of each shape: strings in and out, short and long, and results of both widths.
program calls
  implicit none
  include 'f90papi.h'
  integer :: check, set, code
  integer(8) :: values(1), now, text(2), rest(4)
  character(14) :: long
  character(4) :: short
  character(PAPI_MAX_STR_LEN) :: path, name

  check = PAPI_VER_CURRENT
  call PAPIF_library_init(check)
  call PAPIF_event_code_to_name(PAPI_L1_DCM, long, check)
  call PAPIF_event_code_to_name(PAPI_L1_DCM, short, check)
  print *, '[' // long // '] [' // short // ']'
  call PAPIF_event_name_to_code(long, code, check)
  print *, code == PAPI_L1_DCM

  set = PAPI_NULL
  call PAPIF_create_eventset(set, check)
  call PAPIF_add_named_event(set, 'perf::TASK-CLOCK  ', check)
  call PAPIF_start(set, check)
  call PAPIF_hl_region_begin('in Fortran ', check)
  call PAPIF_get_real_usec(now)
  call PAPIF_hl_region_end('in Fortran', check)
  call PAPIF_stop(set, values, check)
  print *, check == PAPI_OK .and. values(1) > 0 .and. now > huge(check)

  call PAPIF_get_exe_info(path, name, text(1), text(2), rest(1), rest(2), rest(3), rest(4), check)
  print *, trim(name), text(2) > text(1)
  call PAPIF_query_named_event('nothing', check)
  print *, check
end program
