package finetune_test

import (
	"context"
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/finetune"
)

func ExampleRun() {
	result, err := finetune.Run(context.Background(), finetune.Job{
		Model: "sentence-transformers/all-MiniLM-L6-v2", Data: "tickets.csv", Out: "router",
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("accuracy %.3f on %d examples\n", *result.Accuracy, result.HeldOut)
}
