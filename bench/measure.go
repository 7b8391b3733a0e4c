//go:build unix

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// job is one program's work on one input.
type job struct {
	args []string
	// home is the program's home folder, which is otherwise empty.
	home string
	// isDone tells when to interrupt a program that would run for ever.
	isDone func() bool
	// check says what is missing from the output.
	check func(stdout []byte) error
}

// cost is the median of each figure over a job's runs.
type cost struct {
	wall, cpu time.Duration
	// peak is resident memory in MB.
	peak float64
}

// speed is in MB per CPU-second.
func (c cost) speed(bytes int64) float64 { return float64(bytes) / 1e6 / c.cpu.Seconds() }

func (c cost) String() string {
	return fmt.Sprintf("%.2f s, %.2f s CPU, %.0f MB", c.wall.Seconds(), c.cpu.Seconds(), c.peak)
}

// measure runs the jobs in turns, so that a slow spell of the machine meets them all.
func (b *bench) measure(jobs ...job) ([]cost, error) {
	runs := make([][]cost, len(jobs))
	for range b.runs {
		for i, j := range jobs {
			c, err := b.once(j)
			if err != nil {
				return nil, fmt.Errorf("%.200s: %w", strings.Join(j.args, " "), err)
			}
			runs[i] = append(runs[i], c)
		}
	}
	costs := make([]cost, len(jobs))
	for i, r := range runs {
		costs[i] = cost{
			median(r, func(c cost) time.Duration { return c.wall }),
			median(r, func(c cost) time.Duration { return c.cpu }),
			median(r, func(c cost) float64 { return c.peak }),
		}
	}
	return costs, nil
}

func median[T cmp.Ordered](costs []cost, figure func(cost) T) T {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(figure(a), figure(b)) })
	return figure(costs[len(costs)/2])
}

const longestRun = 10 * time.Minute

func (b *bench) once(j job) (cost, error) {
	scratch, err := os.MkdirTemp(b.dir, "run")
	if err != nil {
		return cost{}, err
	}
	defer os.RemoveAll(scratch)
	stdout, err := os.Create(filepath.Join(scratch, "stdout"))
	if err != nil {
		return cost{}, err
	}
	defer stdout.Close()

	// A direct child would inherit this process's peak memory. GNU time's does not.
	cmd := exec.Command("/usr/bin/time", append([]string{"--quiet", "--format=%M", "--output=peak"}, j.args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = scratch, stdout, &stderr
	cmd.Env = []string{"HOME=" + cmp.Or(j.home, scratch), "PATH=" + os.Getenv("PATH"), "TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	b.sink.reset()
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	if j.isDone != nil {
		for !j.isDone() && time.Since(began) < longestRun && isRunning(scratch) {
			time.Sleep(20 * time.Millisecond)
		}
		// GNU time ignores an interrupt and waits for its child.
		err = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)
	}
	if err := errors.Join(cmd.Wait(), err); err != nil {
		return cost{}, fmt.Errorf("%w\n%.2000s", err, stderr.Bytes())
	}
	c := cost{wall: time.Since(began), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}

	peak, peakErr := os.ReadFile(filepath.Join(scratch, "peak"))
	kibibytes, numberErr := strconv.ParseFloat(string(bytes.TrimSpace(peak)), 64)
	c.peak = kibibytes * 1024 / 1e6
	if j.check == nil {
		return c, errors.Join(peakErr, numberErr)
	}
	output, err := os.ReadFile(stdout.Name())
	return c, errors.Join(peakErr, numberErr, err, j.check(output))
}

// isRunning reports whether GNU time has yet to write its figure.
func isRunning(scratch string) bool {
	info, err := os.Stat(filepath.Join(scratch, "peak"))
	return err != nil || info.Size() == 0
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("incomplete output: %v %s, want %v", got, what, want)
	}
	return nil
}
