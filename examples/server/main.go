// Command server answers HTTP requests with a model whose weights are inside the program.
//
//	go run ./examples/server
//	curl localhost:8080/inside -d '[[0, 0.5], [2, 1]]'
package main

import (
	"embed"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

//go:generate go run . -train circle.safetensors
//go:embed circle.safetensors
var embedded embed.FS

// newHandler gives the probability that each point lies inside the unit circle. All requests share
// one model, with no lock, since nothing writes to it.
func newHandler(weights fs.FS) (http.Handler, error) {
	model := newModel()
	if err := state.LoadFS(weights, "circle.safetensors", model); err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /inside", func(w http.ResponseWriter, r *http.Request) {
		var points [][]float32
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<20)).Decode(&points); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if slices.ContainsFunc(points, func(point []float32) bool { return len(point) != 2 }) {
			http.Error(w, "a point has two coordinates", http.StatusBadRequest)
			return
		}
		scores := grad.Infer(model.Forward, tensor.FromSlice(slices.Concat(points...), len(points), 2))
		w.Header().Set("Content-Type", "application/json")
		if err := json.NewEncoder(w).Encode(tensor.ToSlice[float32](scores.Softmax(1).Select(1, 1))); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	return mux, nil
}

func run() error {
	address := flag.String("listen", "localhost:8080", "the `address` to serve on")
	path := flag.String("train", "", "train the model and save it in this `file`, instead of serving")
	flag.Parse()
	if *path != "" {
		return train(*path)
	}
	handler, err := newHandler(embedded)
	if err != nil {
		return err
	}
	fmt.Println("serving on", *address)
	server := http.Server{Addr: *address, Handler: handler, ReadTimeout: 10 * time.Second}
	return server.ListenAndServe()
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
