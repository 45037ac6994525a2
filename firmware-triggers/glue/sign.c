/* NIST's and SUPERCOP's crypto_sign. */
#include <api.h>

#include "job.h"
#include "seeded.h"

#if defined(crypto_sign_open) || defined(JB_SIZE_T_LENGTHS) /* PQClean and pqm4 declare their own */
typedef size_t jb_length;
#else
#include "crypto_sign.h"
typedef unsigned long long jb_length;
#endif

JB_SIZES(CRYPTO_PUBLICKEYBYTES, CRYPTO_SECRETKEYBYTES, CRYPTO_BYTES);

static int jb_keygen(struct jb_job *job)
{
    return crypto_sign_keypair(job->out, job->out + JB_ROUND_UP(CRYPTO_PUBLICKEYBYTES));
}

static int jb_sign(struct jb_job *job)
{
    jb_length written = SIZE_MAX;
    const int status = crypto_sign(job->out, &written, job->in, job->in_length, job->key);
    job->written = (size_t)written;
    return status;
}

static int jb_verify(struct jb_job *job)
{
    jb_length written = SIZE_MAX;
    const int status = crypto_sign_open(job->out, &written, job->in, job->in_length, job->key);
    job->written = (size_t)written;
    return status;
}

jb_step *jb_prepare(struct jb_job *job)
{
    jb_seed(job);
    return job->operation == 0 ? jb_keygen : job->operation == 1 ? jb_sign : jb_verify;
}
