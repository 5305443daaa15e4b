doctor_sources = files('doctor.c')
