! What the newest gfortran asks of its runtime on the host.
program host
  use omp_lib
  implicit none
  integer, allocatable, target :: table(:, :), empty(:), aligned(:)
  integer(omp_interop_kind) :: object
  integer(omp_interop_rc_kind) :: code
  character(:), pointer :: text
  integer :: total

  allocate(table(2, 3), source=4)
  allocate(empty(0))
  !$omp parallel num_threads(2)
  !$omp single
  !$omp target firstprivate(empty, table) map(from: total)
  table = table + 1
  total = sum(table) + size(empty)
  !$omp end target
  !$omp end single
  !$omp end parallel
  if (total /= 30 .or. any(table /= 4)) error stop 'firstprivate'

  !$omp allocators allocate(align(512): aligned)
  allocate(aligned(3))
  if (mod(loc(aligned), 512) /= 0) error stop 'alignment'
  aligned = [1, 2, 3, 4, 5]
  deallocate(aligned, table)

  text => omp_get_uid_from_device(omp_initial_device)
  if (text /= 'OMP_INITIAL_DEVICE') error stop 'uid'

  object = 1
  !$omp interop init(targetsync: object)
  if (object /= omp_interop_none) error stop 'interop'
  text => omp_get_interop_str(object, omp_ipr_vendor_name, code)
  if (associated(text) .or. code /= omp_irc_empty) error stop 'interop string'
  if (omp_get_interop_name(object, omp_ipr_vendor) /= 'vendor') error stop 'interop name'
end program
