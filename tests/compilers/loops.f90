! Each subroutine adds 8 to the elements that its loops visit.

subroutine loops_32(first, last, step, visits) bind(c)
  integer(4), value :: first, last, step
  integer :: visits(-20:20)
  integer(4) :: i
  !$omp parallel do
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp parallel do schedule(static, 3)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp parallel do schedule(dynamic, 2)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp parallel do schedule(guided)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp parallel do schedule(runtime)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp teams distribute num_teams(2)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp teams distribute num_teams(2) dist_schedule(static, 3)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp teams distribute parallel do num_teams(2)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
end subroutine

subroutine loops_64(first, last, step, visits) bind(c)
  integer(8), value :: first, last, step
  integer :: visits(-20:20)
  integer(8) :: i
  !$omp parallel do
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp parallel do schedule(static, 3)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp parallel do schedule(dynamic, 2)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp parallel do schedule(guided)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp parallel do schedule(runtime)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp teams distribute num_teams(2)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp teams distribute num_teams(2) dist_schedule(static, 3)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
  !$omp teams distribute parallel do num_teams(2)
  do i = first, last, step
    visits(i) = visits(i) + 1
  end do
end subroutine
